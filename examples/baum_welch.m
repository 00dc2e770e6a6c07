% Baum-Welch and Viterbi with Rabiner's scaling. Run `emverify check examples/baum_welch.m`.
% Words and states are numbered from 1.
1;

function [alpha, scale] = forward(start, trans, emit, obs)
  alpha = zeros(numel(obs), numel(start));
  scale = zeros(1, numel(obs));
  before = start;
  for t = 1:numel(obs)
    weights = before .* emit(:, obs(t))';
    scale(t) = sum(weights);
    if scale(t) == 0
      error("the sequence is impossible from word %d on", t);
    end
    alpha(t, :) = weights / scale(t);
    before = alpha(t, :) * trans;
  end
end

% Each row divided by its sum. A row without counts keeps its old values.
function rows = normalise(counts, rows)
  seen = sum(counts, 2) > 0;
  rows(seen, :) = counts(seen, :) ./ sum(counts(seen, :), 2);
end

function total = hmm_log_likelihood(start, trans, emit, obs)
  [~, scale] = forward(start, trans, emit, obs);
  total = sum(log(scale));
end

function [path, log_probability] = hmm_viterbi(start, trans, emit, obs)
  best = log(start) + log(emit(:, obs(1)))';
  back = zeros(numel(obs), numel(start));
  for t = 2:numel(obs)
    [best, back(t, :)] = max(best' + log(trans), [], 1);
    best += log(emit(:, obs(t)))';
  end
  [log_probability, path(numel(obs))] = max(best);
  for t = numel(obs):-1:2
    path(t - 1) = back(t, path(t));
  end
end

function [start, trans, emit] = hmm_em_step(start, trans, emit, sequences)
  [firsts, moves, says] = deal(0 * start, 0 * trans, 0 * emit);
  for i = 1:numel(sequences)
    obs = sequences{i};
    [alpha, scale] = forward(start, trans, emit, obs);
    beta = ones(numel(start), 1);
    for t = numel(obs):-1:1
      says(:, obs(t)) += alpha(t, :)' .* beta;
      if t > 1
        ahead = emit(:, obs(t)) .* beta / scale(t);
        moves += trans .* (ahead * alpha(t - 1, :))';
        beta = trans * ahead;
      end
    end
    firsts += alpha(1, :) .* beta';
  end
  [start, trans, emit] = deal(firsts / sum(firsts), normalise(moves, trans), normalise(says, emit));
end
