"""The trusted part: terms, their translation to SMT-LIB, and the rules that make facts."""
