def perplexity() -> None:
    raise NotImplementedError
