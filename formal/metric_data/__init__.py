"""What BLEU and perplexity take and give: plain data for both layers. Nothing here scores."""
