# Runs the functions of an R file for `emverify check`. It needs base R alone.
# Each line of input is a call of `describe` or `answer`. Each reply is a marked line of JSON.
local(envir = new.env(parent = baseenv()), {
  joined <- function(items) paste(items, collapse = ",")

  quoted <- function(text) {
    codes <- utf8ToInt(iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "?"))
    letters <- intToUtf8(codes, multiple = TRUE)
    escaped <- codes < 32 | codes %in% c(34, 92)
    letters[escaped] <- sprintf("\\u%04x", codes[escaped])
    paste0('"', paste(letters, collapse = ""), '"')
  }

  numbers <- function(x) {
    text <- sub("Inf", "Infinity", sprintf("%.17g", as.double(x)), fixed = TRUE)
    replace(text, is.na(x), "NaN")
  }

  # A `declared` vector keeps its names, as in `prior = c(emit = 0.1)`.
  json <- function(x, declared = FALSE) {
    if (is.null(x)) return("null")
    if (!declared && (is.data.frame(x) || inherits(x, "Matrix"))) x <- as.matrix(x)
    if (is.factor(x)) x <- as.integer(as.character(x))
    if (is.list(x) || (declared && is.atomic(x) && (length(x) != 1 || !is.null(names(x))))) {
      items <- vapply(unname(as.list(x)), json, "", declared)
      if (is.null(names(x)) || anyDuplicated(names(x))) return(paste0("[", joined(items), "]"))
      return(paste0("{", joined(sprintf("%s:%s", vapply(names(x), quoted, ""), items)), "}"))
    }
    if (is.character(x)) return(if (length(x) == 1 && !is.na(x)) quoted(x) else json(as.list(x[!is.na(x)])))
    if (declared && is.logical(x) && !is.na(x)) return(tolower(x))
    if (!is.numeric(x) && !is.logical(x)) return(quoted(paste0("<", class(x)[1], ">")))
    if (length(x) == 1) return(numbers(x))
    shape <- if (is.null(dim(x))) length(x) else dim(x)
    sprintf('{"shape":[%s],"columns":[%s]}', joined(shape), joined(numbers(x)))
  }

  place <- function(reference) {
    sprintf("%s, line %d", basename(attr(reference, "srcfile")$filename), reference[1])
  }

  # The reply that `work` gives, or its error at the last line of the user's that led to it.
  guarded <- function(work) {
    calls <- list()
    failed <- function(error) {
      known <- Filter(function(x) !is.null(x) && file.exists(attr(x, "srcfile")$filename),
                      c(list(statement), lapply(calls, attr, "srcref")))
      missing <- if (inherits(error, "packageNotFoundError")) error$package
      json(declared = TRUE, list(
        error = conditionMessage(error),
        place = if (length(known)) place(known[[length(known)]]),
        refused = any(vapply(calls, function(call) identical(call[[1]], quote(stop)), NA)),
        missing = missing
      ))
    }
    tryCatch(
      withCallingHandlers(work, error = function(error) calls <<- sys.calls()),
      error = failed
    )
  }

  describe <- function(path) {
    user <- globalenv()
    rm(list = ls(user, all.names = TRUE), envir = user)
    set.seed(0)
    text <- sub("^\ufeff", "", iconv(readLines(path), "UTF-8", "UTF-8", sub = "?"))
    code <- parse(text = text, srcfile = srcfilecopy(path, text), keep.source = TRUE)
    for (i in seq_along(code)) {
      statement <<- attr(code, "srcref")[[i]]
      eval(code[[i]], user)
    }
    defined <- as.list(user, sorted = TRUE)
    functions <- lapply(Filter(is.function, defined), function(f) as.list(names(formals(f))))
    declarations <- c("CONVENTIONS", "DOMAIN", "EXPECTED_FAILURES", "SKIP")
    versions <- sapply(.packages(), function(name) format(utils::packageVersion(name)))
    json(c(list(functions = functions, versions = versions), defined[names(defined) %in% declarations]), TRUE)
  }

  answer <- function(name, arguments) {
    sprintf('{"value":%s}', json(do.call(name, arguments, envir = globalenv())))
  }

  options(warn = -1, keep.source = TRUE, device = function(...) grDevices::pdf(NULL))
  input <- file("stdin", "r")
  while (length(request <- readLines(input, 1, encoding = "UTF-8"))) {
    statement <- NULL
    reply <- guarded(eval(parse(text = request, keep.source = FALSE, encoding = "UTF-8")))
    while (sink.number()) sink()
    writeLines(c("", paste("@emverify", reply)), useBytes = TRUE)
    flush(stdout())
  }
})
