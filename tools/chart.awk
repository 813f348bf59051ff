# Reads JSON documents of ceria-bench, and prints an SVG with one bar for each headline.

BEGIN {
  # The row's work, the start of its baseline's name, and the two lines of its label.
  headline("stencil on the workers", "C++ with OpenMP",
           "One .cl file's stencil, on 16 cores", "C++ with OpenMP")
  headline("stencil on the GPU", "nvcc", "The same file on the GPU", "the kernel in CUDA, by nvcc")
  headline("1 GiB in and out from std::vector, CUDA", "CUDASTF",
           "1 GiB through the GPU from a std::vector", "CUDASTF")
  headline("2^28 u32, allocated buffers", "pinned copies around CUB",
           "Sort 2^28 keys from pinned memory", "CUB, with its copies")
  headline("16 threads, METG(50%), stencil, inferred against Taskflow async", "Taskflow",
           "Tiny CPU tasks: stencil METG, 16 threads", "Taskflow's async tasks")
  headline("implicit_heat, 250 cells", "a CUDA loop",
           "A small solver that stops by itself", "a CUDA loop that looks each iteration")
  headline("chain of 10000 kernels, CUDA, each", "bare loop",
           "A chain of tiny kernels, submitted", "a loop of CUDA launches")
  headline("Poisson 32^3, CUDA, an iteration submitted to any processor", "CUDA loop",
           "Small conjugate gradients, submitted", "a loop of CUDA launches")
}

function headline(work, baseline, label, peer) {
  works[++headlines] = work
  baselines[headlines] = baseline
  labels[headlines] = label
  peers[headlines] = peer
}

function refuse(why) {
  print "chart: " why >"/dev/stderr"
  refused = 1
  exit 1
}

function end_row(    i) {
  for (i = 1; i <= headlines; ++i) {
    if (row["work"] == works[i] && index(row["baseline_name"], baselines[i]) == 1 &&
        row["ceria"] + 0 > 0 && row["baseline"] + 0 > 0) {
      # Every headline is a time, so this is how many times as fast Ceria is.
      ratios[i] = row["baseline"] / row["ceria"]
      machines[i] = row["device"] != "" ? row["device"] : top["cpu"] ", " top["cores"] " cores"
    }
  }
  split("", row)
}

# Depth 1 is a document, and depth 2 a row.
function take(token) {
  if (token == "{") {
    ++depth
  } else if (token == "}") {
    if (depth-- == 2) end_row()
  } else if (token == ":") {
    key = last
  } else {
    last = token
    gsub(/^"|"$/, "", last)
    gsub(/\\"/, "\"", last)
    if (previous == ":" && depth == 1) top[key] = last
    if (previous == ":" && depth == 2) row[key] = last
    if (top["quick"] == "true") refuse("a --quick run has other sizes than its rows say")
  }
  previous = token
}

{
  rest = $0
  while (match(rest, /"([^"\\]|\\.)*"|[{}:]|[-+.0-9a-zA-Z]+/)) {
    found = substr(rest, RSTART, RLENGTH)
    rest = substr(rest, RSTART + RLENGTH)
    take(found)
  }
}

function text(x, y, attributes, words) {
  gsub(/&/, "\\&amp;", words)
  gsub(/</, "\\&lt;", words)
  gsub(/>/, "\\&gt;", words)
  return sprintf("<text x=\"%.1f\" y=\"%d\" %s>%s</text>\n", x, y, attributes, words)
}

# The axis is logarithmic, so that half as fast lies as far from 1x as twice as fast.
function x_of(ratio) {
  return left + plot * log(ratio / least) / log(most / least)
}

function bar(i, y,    from, to, faster) {
  faster = ratios[i] >= 1
  from = x_of(faster ? 1 : ratios[i])
  to = x_of(faster ? ratios[i] : 1)
  return text(left - 16, y + 14, "text-anchor=\"end\" font-weight=\"bold\"", labels[i]) \
         text(left - 16, y + 29, "text-anchor=\"end\" " faint, "against " peers[i]) \
         sprintf("<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"22\" fill=\"%s\"/>\n",
                 from, y + 6, to - from, faster ? "#0072b2" : "#d55e00") \
         text(to + 6, y + 22, "font-weight=\"bold\"",
              sprintf(ratios[i] < 10 ? "%.2fx" : "%.1fx", ratios[i]))
}

# Lines at 1x, 2x, 5x, 10x and so on, as far as the bars reach.
function grid(first, last,    steps, decade, i, ratio, lines) {
  split("1 2 5", steps)
  for (decade = 0.001; decade <= most; decade *= 10) {
    for (i = 1; i <= 3; ++i) {
      ratio = sprintf("%g", decade * steps[i]) + 0
      if (ratio < least || ratio > most) continue
      lines = lines sprintf("<path d=\"M%.1f %dV%d\" stroke=\"%s\"/>\n", x_of(ratio), first, last,
                            ratio == 1 ? "#59636e" : "#e1e6eb")
      lines = lines text(x_of(ratio), last + 15, "text-anchor=\"middle\" " faint, ratio "x")
    }
  }
  return lines
}

END {
  if (refused) exit 1
  if (depth != 0) refuse("the JSON is cut short")
  least = 1
  most = 2
  for (i = 1; i <= headlines; ++i) {
    if (!(i in ratios)) print "chart: no result for " works[i] " | " baselines[i] >"/dev/stderr"
    else if (ratios[i] > most) most = ratios[i]
    else if (ratios[i] < least) least = ratios[i]
  }

  left = 330
  plot = 380
  faint = "font-size=\"12\" fill=\"#59636e\""
  y = first = 50
  for (i = 1; i <= headlines; ++i) {
    if (!(i in ratios)) continue
    body = body bar(i, y)
    if (!seen[machines[i]]++) hardware = hardware (hardware == "" ? "" : "; ") machines[i]
    y += 38
  }
  if (y == first) refuse("no headline row found; give the output of ceria-bench --json")

  # The picture brings its own background, so that it reads the same on a dark page.
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"780\" height=\"%d\"", y + 54
  printf " viewBox=\"0 0 780 %d\" font-family=\"Helvetica, Arial, sans-serif\"", y + 54
  print " font-size=\"13\" fill=\"#1f2328\">"
  print "<rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"white\"/>"
  printf "%s", text(390, 30, "text-anchor=\"middle\" font-size=\"15\" font-weight=\"bold\"",
                    "Ceria's speed as a multiple of each baseline's, on a logarithmic scale")
  printf "%s%s", grid(first, y), body
  printf "%s", text(390, y + 40, "text-anchor=\"middle\" " faint, hardware)
  print "</svg>"
}
