import { Option, program } from 'commander';
import { bundle } from './bundle.js';
import type { Life } from './life.js';
import { Lives } from './lives.js';
import { count, TIMEOUT } from './options.js';
import { Tally } from './tally.js';

const VIOLATIONS_SHOWN = 5;

export async function main(root: string, args: string[]): Promise<void> {
  const { seeds, from, seed, jobs, timeout } = program
    .name('npm run simulate --')
    .description('Runs random cluster lives, with faults, on the virtual clock. Exits with 1 if a check fails.')
    .option('--seeds <count>', 'how many lives to run', count, 20)
    .option('--from <seed>', 'the first seed', count, 1)
    .option('--jobs <count>', 'how many lives to run at once', count, 1)
    .addOption(TIMEOUT)
    .addOption(
      new Option('--seed <seed>', 'replay one life and print its log').argParser(count).conflicts(['seeds', 'from']),
    )
    .parse(args, { from: 'user' })
    .opts();

  const script = await bundle(root, 'worker.ts');
  const chosen: number[] = seed ? [seed] : Array.from({ length: seeds }, (_, index) => from + index);
  const waiting = chosen.values();
  const totals = new Tally();
  const failed: number[] = [];
  let rescued = 0;
  const work = async (lives: Lives) => {
    for (const each of waiting) {
      const life = await lives.live({ seed: each }, timeout);
      if (seed) console.log(life.log.join('\n'));
      report(each, life);
      for (const [name, amount] of life.totals) totals.add(name, amount);
      if (life.violations.length > 0) failed.push(each);
      else if (life.rescues.length > 0) rescued++;
    }
    await lives.stop();
  };
  await Promise.all(Array.from({ length: Math.min(jobs, chosen.length) }, () => work(new Lives(script))));

  const { user, system } = process.cpuUsage();
  const cost = `${Math.round((user + system) / 1e6)} s of CPU`;
  const passed = chosen.length - failed.length;
  console.log(`\n${totals}\n\n${passed} of ${chosen.length} lives passed, in ${cost}`);
  console.log(`${passed - rescued} of those settled alone, and ${rescued} needed an operator's rescue`);
  if (failed.length === 0) return;
  console.log(`Failed seeds: ${failed.sort((a, b) => a - b).join(' ')}`);
  process.exitCode = 1;
}

function report(seed: number, { violations, rescues, digest, totals }: Life): void {
  const verdict = violations.length > 0 ? 'FAILED' : 'passed';
  console.log(`seed ${seed} ${verdict} (log ${digest}, ${totals.get('handler invocations') ?? 0} invocations)`);
  if (rescues.length > 0) console.log(`  Rescued: ${rescues.join('; ')}`);
  if (violations.length === 0) return;
  for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.log(`  ${violation}`);
  if (violations.length > VIOLATIONS_SHOWN) console.log(`  and ${violations.length - VIOLATIONS_SHOWN} more`);
  console.log(`  Replay it: npm run simulate -- --seed ${seed}`);
}
