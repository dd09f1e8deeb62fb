// Reduces a long series to what a chart has pixels for, keeping every peak and trough.

function firstAtOrAfter(xs, wanted) {
  let [low, high] = [0, xs.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (xs[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The lowest and the highest point of each of `buckets` stretches between `from` and `to`.
export function thinned({ xs, ys, divisor = 1 }, [from, to], buckets) {
  const [first, end] = [Math.max(0, firstAtOrAfter(xs, from) - 1), Math.min(xs.length, firstAtOrAfter(xs, to) + 1)];
  const stride = Math.max(1, Math.floor((end - first) / buckets));
  const points = [];
  for (let start = first; start < end; start += stride) {
    let [lowest, highest] = [-1, -1];
    for (let index = start; index < Math.min(end, start + stride); index += 1) {
      if (ys[index] === null) continue;
      if (lowest < 0 || ys[index] < ys[lowest]) lowest = index;
      if (highest < 0 || ys[index] > ys[highest]) highest = index;
    }
    if (lowest < 0) continue;
    for (const index of new Set([Math.min(lowest, highest), Math.max(lowest, highest)])) points.push({ x: xs[index], y: ys[index] / divisor });
  }
  return points;
}
