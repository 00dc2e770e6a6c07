# mixtools' Gaussian mixtures: `normalmixEM` in one dimension, and `mvnormalmixEM` in more.
# `normalmixEM` takes a second E-step between the means and the variances. That is ECM, and no
# fault, so the step in one dimension is its `fast` one for two components, and else the other's.
library(mixtools)

DOMAIN <- list(components = c(2, Inf))

# After a collapse mixtools starts again from random parameters, which is no step from these.
unless_restarted <- function(fit) {
  restarted <- function() stop("not implemented: it restarts from random parameters")
  said <- capture.output(fit <- try(fit, silent = TRUE))
  if (any(grepl("new starting values", said))) restarted()
  if (inherits(fit, "try-error")) stop(attr(fit, "condition"))
  fit
}

univariate <- function(weights, means, covs, X, ...) {
  unless_restarted(normalmixEM(c(X), weights, c(means), sqrt(c(covs)), ...))
}

multivariate <- function(weights, means, covs, X) {
  each <- seq_along(weights)
  mu <- lapply(each, function(j) means[j, ])
  sigma <- lapply(each, function(j) matrix(covs[j, , ], ncol(X)))
  unless_restarted(mvnormalmixEM(X, weights, mu, sigma, length(each), maxit = 1))
}

# The first log-likelihood and the posteriors are those of the given parameters.
expectation <- function(weights, means, covs, X) {
  if (ncol(X) > 1) return(multivariate(weights, means, covs, X))
  univariate(weights, means, covs, X, maxit = 0)
}

gaussian_mixture_log_likelihood <- function(weights, means, covs, X) {
  expectation(weights, means, covs, X)$all.loglik[1]
}

gaussian_mixture_posteriors <- function(weights, means, covs, X) {
  expectation(weights, means, covs, X)$posterior
}

gaussian_mixture_em_step <- function(weights, means, covs, X) {
  if (ncol(X) == 1 && length(weights) == 2) {
    new <- univariate(weights, means, covs, X, maxit = 1, fast = TRUE)
    return(list(new$lambda, new$mu, new$sigma^2))
  }
  new <- multivariate(weights, means, covs, X)
  list(new$lambda, new$mu, new$sigma)
}
