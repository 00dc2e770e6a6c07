# depmixS4's HMMs with words, or with Gaussians of one dimension, which have deviations there.
library(depmixS4)

DOMAIN <- list(states = c(2, Inf), words = c(2, Inf), dimensions = 1)

# `responses` has a row of parameters for each state.
model <- function(start, trans, responses, family, y, lengths = NROW(y)) {
  depmix(y ~ 1, data = data.frame(y = I(y)), nstates = length(start), family = family,
         ntimes = lengths, instart = start, trstart = t(trans), respstart = c(t(responses)))
}

# A factor would lose the words that do not occur, so each word is a row with a single 1.
words <- function(start, trans, emit, y, ...) {
  model(start, trans, emit, multinomial("identity"), 1 * outer(y, seq_len(ncol(emit)), `==`), ...)
}

points <- function(start, trans, means, covs, y, ...) {
  model(start, trans, cbind(c(means), sqrt(c(covs))), gaussian(), c(y), ...)
}

# With `maxit = 0` the loop runs once.
step <- function(model) {
  new <- fit(model, emcontrol = em.control(maxit = 0, random.start = FALSE), verbose = FALSE)
  values <- getpars(new)
  n <- nstates(new)
  rows <- function(values) matrix(values, n, byrow = TRUE)
  list(values[1:n], rows(values[n + 1:n^2]), rows(values[-(1:(n + n^2))]))
}

hmm_log_likelihood <- function(start, trans, emit, obs) {
  logLik(words(start, trans, emit, obs))
}

hmm_posteriors <- function(start, trans, emit, obs) {
  forwardbackward(words(start, trans, emit, obs))$gamma
}

hmm_viterbi <- function(start, trans, emit, obs) {
  viterbi(words(start, trans, emit, obs))$state
}

hmm_em_step <- function(start, trans, emit, sequences) {
  step(words(start, trans, emit, unlist(sequences), lengths(sequences)))
}

gaussian_hmm_log_likelihood <- function(start, trans, means, covs, obs) {
  logLik(points(start, trans, means, covs, obs))
}

gaussian_hmm_em_step <- function(start, trans, means, covs, sequences) {
  new <- step(points(start, trans, means, covs, unlist(sequences), lengths(sequences)))
  list(new[[1]], new[[2]], new[[3]][, 1], new[[3]][, 2]^2)
}
