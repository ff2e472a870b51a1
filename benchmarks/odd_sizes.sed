# Changes every layer size and batch size of workloads.cc and of its peers to an odd one:
#   sed -E -f odd_sizes.sed workloads.cc
/255\.f|below\(256\)|pixels\(64\)/ { s/\b784\b/729/g; b }
/randrange\(64\)|torch\.rand\(64|randint\(10, \(64/ { s/\b784\b/729/g; b }
# The convolutions keep their 5 by 5 filters: 27 shrinks to 23, 11, 7 and 3.
s/4 \* 4 \* 32|\b512\b/3 * 3 * 32/g
s/\b28, 28\b/27, 27/g
s/\b784\b/729/g
s/\b256(u?)\b/254\1/g
/gates_|nn\.Linear\(n, / !s/\b254\b/251/g
s/\b128(u?)\b/127\1/g
s/\b100\b/102/g
s/\b50\b/51/g
s/\b64\b/61/g
s/\b32\b/33/g
s/\b16\b/17/g
s/\b10000\b/10007/g
s/1 << 20/1000003/g
# The peers spell out the size of the LSTM's gates, and the words of a step.
s/\b1024\b/1004/g
s/\b320\b/340/g
