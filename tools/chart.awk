# Reads JSON documents of ceria-bench, and prints an SVG with one bar for each headline.

BEGIN {
  # The row's work, the start of its baseline's name, and the two lines of its label.
  headline("1 GiB in and out, std::vector", "OpenCL pipeline",
           "1 GiB through the GPU from a std::vector", "an OpenCL pipeline left to the driver")
  headline("1 GiB in and out from std::vector, CUDA", "CUDASTF",
           "1 GiB through the GPU from a std::vector", "CUDASTF")
  headline("2^28 u32 from std::vector", "Thrust", "Sort 2^28 keys from a std::vector", "Thrust")
  headline("2^28 u32, allocated buffers", "pinned copies around CUB",
           "Sort 2^28 keys from pinned memory", "CUB, with its copies")
  headline("2^28 u32, no device", "tbb::parallel_sort",
           "Sort 2^28 keys on the CPU", "tbb::parallel_sort")
  headline("n = 32768, allocated buffer", "copy, potrf, copy",
           "Cholesky, n = 32,768, from pinned memory", "cuSOLVER, with its copies")
  headline("chain of 10000 kernels, CUDA, each", "CUDASTF",
           "A chain of tiny CUDA kernels", "CUDASTF")
  headline("chain of 10000 kernels, OpenCL, each", "StarPU",
           "A chain of tiny OpenCL kernels", "StarPU")
  headline("heat 256^2, a step on the device", "CUDA loop",
           "A replayed heat step, 256 x 256", "a loop of CUDA launches")
  stencil = "16 threads, METG(50%), stencil, "
  headline(stencil "inferred against StarPU", "StarPU",
           "Tiny CPU tasks: stencil METG, 16 threads", "StarPU")
  headline(stencil "inferred against Taskflow async", "Taskflow",
           "Tiny CPU tasks: stencil METG, 16 threads", "Taskflow's async tasks")
  headline(stencil "replayed against Taskflow rerun", "Taskflow",
           "The same, replayed", "a Taskflow graph that is run again")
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

END {
  if (refused) exit 1
  if (depth != 0) refuse("the JSON is cut short")
  most = 1
  for (i = 1; i <= headlines; ++i) {
    if (!(i in ratios)) print "chart: no result for " works[i] " | " baselines[i] >"/dev/stderr"
    else if (ratios[i] > most) most = ratios[i]
  }

  left = 340
  scale = 380 / most
  y = first = 44
  for (i = 1; i <= headlines; ++i) {
    if (!(i in ratios)) continue
    length_ = ratios[i] * scale
    body = body text(left - 12, y + 13, "text-anchor=\"end\" font-weight=\"bold\"", labels[i])
    body = body text(left - 12, y + 28, "text-anchor=\"end\" font-size=\"12\"", "against " peers[i])
    body = body sprintf("<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"22\" fill=\"%s\"/>\n",
                        left, y + 5, length_, ratios[i] >= 1 ? "#3584e4" : "#c9700a")
    body = body text(left + (length_ > scale ? length_ : scale) + 6, y + 21, "font-weight=\"bold\"",
                     sprintf(ratios[i] < 10 ? "%.2fx" : "%.1fx", ratios[i]))
    if (!seen[machines[i]]++) hardware = hardware (hardware == "" ? "" : "; ") machines[i]
    y += 38
  }
  if (y == first) refuse("no headline row found; give the output of ceria-bench --json")

  # No background, and a grey that shows on both white and black.
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"780\" height=\"%d\"", y + 34
  printf " viewBox=\"0 0 780 %d\" font-family=\"Helvetica, Arial, sans-serif\"", y + 34
  print " font-size=\"13\" fill=\"#747b85\">"
  printf "%s", text(390, 22, "text-anchor=\"middle\" font-size=\"15\" font-weight=\"bold\"",
                    "Ceria's speed as a multiple of each peer's; the line is 1x")
  printf "%s", body
  printf "<path d=\"M%.1f %dV%d\" stroke=\"#747b85\"/>\n", left + scale, first - 4, y
  printf "%s", text(390, y + 22, "text-anchor=\"middle\" font-size=\"12\"", hardware)
  print "</svg>"
}
