# Baum-Welch and Viterbi with Rabiner's scaling. Run `emverify check examples/baum_welch.R`.
# Words and states are numbered from 1.

forward <- function(start, trans, emit, obs) {
  alpha <- matrix(0, length(obs), length(start))
  scale <- numeric(length(obs))
  for (t in seq_along(obs)) {
    weights <- (if (t == 1) start else alpha[t - 1, ] %*% trans) * emit[, obs[t]]
    scale[t] <- sum(weights)
    if (scale[t] == 0) stop("the sequence is impossible from word ", t, " on")
    alpha[t, ] <- weights / scale[t]
  }
  list(alpha = alpha, scale = scale)
}

# Each row divided by its sum. A row without counts keeps its old values.
normalise <- function(counts, old) {
  seen <- rowSums(counts) > 0
  old[seen, ] <- (counts / rowSums(counts))[seen, ]
  old
}

hmm_log_likelihood <- function(start, trans, emit, obs) {
  sum(log(forward(start, trans, emit, obs)$scale))
}

hmm_viterbi <- function(start, trans, emit, obs) {
  best <- log(start) + log(emit[, obs[1]])
  back <- matrix(0, length(obs), length(start))
  for (t in seq_along(obs)[-1]) {
    ways <- best + log(trans)
    back[t, ] <- max.col(t(ways), "first")
    best <- ways[cbind(back[t, ], seq_along(start))] + log(emit[, obs[t]])
  }
  path <- rep(which.max(best), length(obs))
  for (t in rev(seq_along(obs)[-1])) path[t - 1] <- back[t, path[t]]
  path
}

hmm_em_step <- function(start, trans, emit, sequences) {
  firsts <- 0 * start
  moves <- 0 * trans
  says <- 0 * emit
  for (obs in sequences) {
    pass <- forward(start, trans, emit, obs)
    beta <- rep(1, length(start))
    for (t in rev(seq_along(obs))) {
      says[, obs[t]] <- says[, obs[t]] + pass$alpha[t, ] * beta
      if (t == 1) break
      ahead <- emit[, obs[t]] * beta / pass$scale[t]
      moves <- moves + trans * outer(pass$alpha[t - 1, ], ahead)
      beta <- drop(trans %*% ahead)
    }
    firsts <- firsts + pass$alpha[1, ] * beta
  }
  list(start = firsts / sum(firsts), trans = normalise(moves, trans), emit = normalise(says, emit))
}
