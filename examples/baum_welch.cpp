// Baum-Welch behind the JSON lines of docs/other-languages.md. It needs no library:
//
//     c++ -std=c++17 -O1 -o baum_welch examples/baum_welch.cpp
//     emverify check --command ./baum_welch

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

using Row = std::vector<double>;
using Table = std::vector<Row>;

struct Hmm {
  Row start;
  Table trans, emit;
};

double sum(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

// The forward weights, each row divided by its sum. Those sums go to `scale`.
Table forward(const Hmm& hmm, const Row& obs, Row& scale) {
  size_t n = hmm.start.size();
  Table alpha(obs.size(), Row(n));
  for (size_t t = 0; t < obs.size(); t++) {
    for (size_t j = 0; j < n; j++) {
      double before = t ? 0 : hmm.start[j];
      for (size_t i = 0; t && i < n; i++) before += alpha[t - 1][i] * hmm.trans[i][j];
      alpha[t][j] = before * hmm.emit[j][obs[t]];
    }
    scale.push_back(sum(alpha[t]));
    if (scale[t] == 0) throw std::domain_error("the sequence is impossible");
    for (double& weight : alpha[t]) weight /= scale[t];
  }
  return alpha;
}

double log_likelihood(const Hmm& hmm, const Row& obs) {
  Row scale;
  forward(hmm, obs, scale);
  for (double& factor : scale) factor = std::log(factor);
  return sum(scale);
}

// A row without counts keeps its old values.
void normalise(const Row& counts, Row& row) {
  double total = sum(counts);
  for (size_t i = 0; total > 0 && i < row.size(); i++) row[i] = counts[i] / total;
}

Hmm em_step(Hmm hmm, const Table& sequences) {
  size_t n = hmm.start.size();
  Hmm counts{Row(n), Table(n, Row(n)), Table(n, Row(hmm.emit[0].size()))};
  for (const Row& obs : sequences) {
    Row scale, beta(n, 1);
    Table alpha = forward(hmm, obs, scale);
    for (size_t t = obs.size(); t--;) {
      Row earlier(n);
      for (size_t j = 0; j < n; j++) {
        counts.emit[j][obs[t]] += alpha[t][j] * beta[j];
        if (t == 0) counts.start[j] += alpha[t][j] * beta[j];
        for (size_t i = 0; t && i < n; i++) {
          double onward = hmm.trans[i][j] * (hmm.emit[j][obs[t]] * beta[j] / scale[t]);
          counts.trans[i][j] += alpha[t - 1][i] * onward;
          earlier[i] += onward;
        }
      }
      beta = earlier;
    }
  }
  normalise(counts.start, hmm.start);
  for (size_t i = 0; i < n; i++) {
    normalise(counts.trans[i], hmm.trans[i]);
    normalise(counts.emit[i], hmm.emit[i]);
  }
  return hmm;
}

// The rest is the protocol. An argument's innermost arrays are read as the rows of a table.
Table argument(const std::string& request, const std::string& name) {
  Table rows;
  const char* at = request.c_str() + request.find('[', request.find('"' + name + "\":"));
  for (int depth = 0; depth += (*at == '[') - (*at == ']'), depth; at++) {
    if (*at == '[' && at[1] != '[') rows.emplace_back();
    char* end;
    double number = std::strtod(at, &end);
    if (end != at) {
      rows.back().push_back(number);
      at = end - 1;
    }
  }
  return rows;
}

std::string json(double number) {
  char text[32];
  std::snprintf(text, sizeof text, std::isfinite(number) ? "%.17g" : "\"%g\"", number);
  return text;
}

template <class Item>
std::string json(const std::vector<Item>& items) {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : ",") + json(item);
  return "[" + text + "]";
}

std::string reply(const std::string& request) {
  auto calls = [&](const char* name) { return request.find(name) != std::string::npos; };
  if (calls("\"describe\"")) return R"({"functions": ["hmm_log_likelihood", "hmm_em_step"]})";
  Hmm hmm{argument(request, "start")[0], argument(request, "trans"), argument(request, "emit")};
  if (calls("\"hmm_log_likelihood\""))
    return "{\"value\": " + json(log_likelihood(hmm, argument(request, "obs")[0])) + "}";
  hmm = em_step(hmm, argument(request, "sequences"));
  return "{\"value\": [" + json(hmm.start) + "," + json(hmm.trans) + "," + json(hmm.emit) + "]}";
}

int main() {
  std::ios::sync_with_stdio(false);
  for (std::string request; std::getline(std::cin, request);) {
    try {
      std::cout << reply(request) << std::endl;  // endl also flushes
    } catch (const std::domain_error& error) {
      std::cout << R"({"refused": true, "error": ")" << error.what() << "\"}" << std::endl;
    }
  }
}
