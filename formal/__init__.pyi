from .metrics.bleu import bleu as bleu
from .metrics.bleu import bleu_formula as bleu_formula
from .metrics.bleu import brevity_penalty as brevity_penalty
from .metrics.bleu import modified_precision as modified_precision
from .metrics.bleu import plain_precision as plain_precision
from .metrics.bleu import sentence_bleu as sentence_bleu
from .metrics.perplexity import cross_entropy_of as cross_entropy_of
from .metrics.perplexity import perplexity_of as perplexity_of
