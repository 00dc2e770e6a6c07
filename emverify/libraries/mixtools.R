# mixtools' Gaussian mixtures: `normalmixEM` in one dimension, and `mvnormalmixEM` in more.
# `normalmixEM` takes a second E-step between the means and the variances. That is ECM, and no
# fault, but it is not the step of the contract, so there the step is declined.
library(mixtools)

DOMAIN <- list(components = c(2, Inf))

# After a collapse mixtools starts again from random parameters, which is no step from these.
unless_restarted <- function(fit) {
  said <- capture.output(fit <- try(fit, silent = TRUE))
  if (any(grepl("new starting values", said))) stop("not implemented: it restarts at random")
  if (inherits(fit, "try-error")) stop(attr(fit, "condition"))
  fit
}

multivariate <- function(weights, means, covs, X) {
  is_flat <- qr(scale(X, scale = FALSE))$rank < ncol(X)
  if (is_flat) stop("not implemented: it always takes a step, which is singular here")
  each <- seq_along(weights)
  mu <- lapply(each, function(j) means[j, ])
  sigma <- lapply(each, function(j) matrix(covs[j, , ], ncol(X)))
  unless_restarted(mvnormalmixEM(X, weights, mu, sigma, length(each), maxit = 1))
}

# The first log-likelihood and the posteriors are those of the given parameters.
expectation <- function(weights, means, covs, X) {
  if (ncol(X) > 1) return(multivariate(weights, means, covs, X))
  unless_restarted(normalmixEM(c(X), weights, c(means), sqrt(c(covs)), maxit = 0))
}

gaussian_mixture_log_likelihood <- function(weights, means, covs, X) {
  expectation(weights, means, covs, X)$all.loglik[1]
}

gaussian_mixture_posteriors <- function(weights, means, covs, X) {
  expectation(weights, means, covs, X)$posterior
}

gaussian_mixture_em_step <- function(weights, means, covs, X) {
  if (ncol(X) == 1) stop("not implemented: in one dimension its step is ECM")
  new <- multivariate(weights, means, covs, X)
  list(new$lambda, new$mu, new$sigma)
}
