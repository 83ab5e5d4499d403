import { memo } from '../../model/collections.js';
import { cheapestNode } from './load.js';
import type { Bin, Contents, Pattern } from './problem.js';

/** A plan's waste gathers in its last nodes, so only these are tried in pairs. */
const MERGE_WINDOW = 12;

/** Moves each node to the cheapest bin that holds it, then joins pairs that one node holds for no more. */
export function polish(bins: readonly Bin[], patterns: readonly Pattern[]): Pattern[] {
  const resized = new Map<Contents, Pattern>();
  const nodes = patterns.map((pattern) =>
    memo(resized, pattern.contents, () => cheapestNode(bins, [pattern.contents], pattern.bin.cost) ?? pattern),
  );
  const merged: Pattern[] = [];
  for (const node of nodes.splice(-MERGE_WINDOW).reverse()) mergeInto(merged, node, bins);
  return [...nodes, ...merged.reverse()];
}

function mergeInto(others: Pattern[], node: Pattern, bins: readonly Bin[]): void {
  for (const [at, other] of others.entries()) {
    const joined = cheapestNode(bins, [node.contents, other.contents], node.bin.cost + other.bin.cost + 1e-9);
    if (!joined) continue;
    others.splice(at, 1);
    mergeInto(others, joined, bins);
    return;
  }
  others.push(node);
}
