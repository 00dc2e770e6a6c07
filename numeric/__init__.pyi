from .verbs import likelihood as likelihood
from .verbs import log_likelihood as log_likelihood
from .verbs import chi as chi
from .verbs import expected_counts as expected_counts
from .verbs import em_step as em_step
from .verbs import viterbi as viterbi
