import type { Node } from '../model/node.js';
import type { ExpectedNode, Ledger } from '../state/ledger.js';

const LEARNED_RESOURCES = ['cpu', 'memory', 'ephemeral-storage'];
/** Each edit of an AKSNodeClass can make new shapes. Those learned longest ago are forgotten. */
const SHAPES_KEPT = 500;

/** Nodes of one shape differ a little, and only the least can be counted on. */
export function learnAllocatable(ledger: Ledger, { shapeKey }: ExpectedNode, node: Node): void {
  const reported = Object.entries(node.allocatable).filter(
    ([name, amount]) => LEARNED_RESOURCES.includes(name) && amount > 0,
  );
  const { [shapeKey]: before, ...others } = ledger.learned;

  const least = Object.fromEntries(
    reported.map(([name, amount]) => [name, Math.min(amount, before?.[name] ?? amount)]),
  );
  if (JSON.stringify(least) === JSON.stringify(before)) return;
  ledger.learned = { ...Object.fromEntries(Object.entries(others).slice(1 - SHAPES_KEPT)), [shapeKey]: least };
}
