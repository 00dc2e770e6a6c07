"""Dense arrays, the symbol first, and spans that include their last word."""

import numpy as np


def pcfg_em_step(rules, start, sentences):
    names = sorted({left for left, _ in rules})
    m, at = len(names), names.index
    binary, counts = np.zeros((m, m, m)), dict.fromkeys(rules, 0.0)
    for (left, right), p in rules.items():
        if len(right) == 2:
            binary[at(left), at(right[0]), at(right[1])] = p
    for words in sentences:
        n = len(words)
        e, f, uses = np.zeros((m, n, n)), np.zeros((m, n, n)), np.zeros((m, m, m))
        spans = [(i, k, i + w) for w in range(1, n) for i in range(n - w) for k in range(i, i + w)]
        for i, word in enumerate(words):
            e[:, i, i] = [rules.get((name, (word,)), 0) for name in names]
        for i, k, j in spans:
            e[:, i, j] += np.einsum("abc,b,c->a", binary, e[:, i, k], e[:, k + 1, j])
        f[at(start), 0, -1] = 1
        for i, k, j in reversed(spans):
            f[:, i, k] += np.einsum("a,abc,c->b", f[:, i, j], binary, e[:, k + 1, j])
            f[:, k + 1, j] += np.einsum("a,abc,b->c", f[:, i, j], binary, e[:, i, k])
            uses += binary * np.einsum("a,b,c->abc", f[:, i, j], e[:, i, k], e[:, k + 1, j])
        total = e[at(start), 0, -1]
        for left, right in rules:
            if len(right) == 2:
                counts[left, right] += uses[at(left), at(right[0]), at(right[1])] / total
            else:
                said = np.diag(e[at(left)] * f[at(left)])[np.array(words) == right[0]]
                counts[left, right] += said.sum() / total
    sums = {name: sum(c for (left, _), c in counts.items() if left == name) for name in names}
    return {r: c / sums[r[0]] if sums[r[0]] else rules[r] for r, c in counts.items()}
