import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { parseCount } from '../../../cli/admin/arguments.js';
import { defaultNodePool } from '../../../emulator/world/manifests.js';
import { createWorld } from '../../../emulator/world.js';
import { appTargets } from './app.js';
import { fuzz, type Target } from './target.js';
import { PARSER_TARGETS } from './targets.js';

/** An input that takes longer counts as a hang. */
const CPU_MS_MAX = 3000;

const { seed, times, only } = new Command('fuzz')
  .option('--seed <number>', 'repeat an earlier run', parseCount, randomInt(1, 1e9))
  .option('--times <number>', 'how many times the inputs of `npm test`', parseCount, 50)
  .option('--only <text>', 'the targets with this in their title', '')
  .parse()
  .opts();

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function report({ title, runs, input, check }: Target): Promise<void> {
  const startMs = cpuMs();
  let [inputs, slowestMs] = [0, 0];
  async function timed(value: never): Promise<void> {
    const beforeMs = cpuMs();
    inputs++;
    await check(value);
    const spentMs = cpuMs() - beforeMs;
    slowestMs = Math.max(slowestMs, spentMs);
    assert.ok(spentMs < CPU_MS_MAX, `took ${spentMs} ms`);
  }
  try {
    await fuzz({ title, input, check: timed, runs: runs === 1 ? 1 : runs * times }, seed);
    const seconds = ((cpuMs() - startMs) / 1000).toFixed(1);
    console.log(`ok      ${title}: ${inputs} inputs, ${seconds} CPU s, slowest ${Math.round(slowestMs)} ms`);
  } catch (error) {
    process.exitCode = 1;
    const shortened = (text: string) => text.replace(/(.{1,2}?)\1{40,}/g, '$1$1$1…').slice(0, 2500);
    console.log(`FAILED  ${title}\n${shortened(error.message)}\n${shortened(error.cause?.stack ?? '')}\n`);
  }
}

console.log(`Seed ${seed}`);
const world = await createWorld();
world.cluster().kubernetes.apply(...defaultNodePool());
for (const each of [...PARSER_TARGETS, ...appTargets(world)]) if (each.title.includes(only)) await report(each);
await world.stop();
