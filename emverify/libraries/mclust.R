# mclust's mixtures with a covariance for each component: "V" in one dimension, "VVV" in more.
library(mclust)

expectation <- function(weights, means, covs, X) {
  k <- length(weights)
  if (ncol(X) == 1) {
    variance <- list(modelName = "V", d = 1, G = k, sigmasq = c(covs))
    return(estepV(c(X), list(pro = weights, mean = c(means), variance = variance)))
  }
  sigma <- aperm(covs, c(2, 3, 1))
  roots <- array(apply(sigma, 3, chol), dim(sigma))
  variance <- list(modelName = "VVV", d = ncol(X), G = k, sigma = sigma, cholsigma = roots)
  estepVVV(X, list(pro = weights, mean = t(means), variance = variance))
}

# Where mclust gives up, it says why and returns NA.
answered <- function(result) {
  if (attr(result, "returnCode") != 0) stop("not implemented: ", attr(result, "WARNING"))
  result
}

gaussian_mixture_log_likelihood <- function(weights, means, covs, X) {
  answered(expectation(weights, means, covs, X))$loglik
}

gaussian_mixture_posteriors <- function(weights, means, covs, X) {
  answered(expectation(weights, means, covs, X))$z
}

gaussian_mixture_em_step <- function(weights, means, covs, X) {
  z <- gaussian_mixture_posteriors(weights, means, covs, X)
  if (ncol(X) == 1) {
    new <- answered(mstepV(c(X), z))$parameters
    return(list(new$pro, new$mean, new$variance$sigmasq))
  }
  new <- answered(mstepVVV(X, z))$parameters
  list(new$pro, t(new$mean), aperm(new$variance$sigma, c(3, 1, 2)))
}
