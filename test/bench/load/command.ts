import { Argument, InvalidArgumentError, program } from 'commander';
import { burst, kinds, subscription } from './bursts.js';
import { fleet } from './fleet.js';
import { month } from './month.js';
import { quiet } from './quiet.js';

const SECTIONS = { burst, subscription, kinds, month, fleet, quiet };

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

program
  .name('npm run bench:load --')
  .description('Runs the whole app under load on a virtual clock. Prints Markdown tables, and exits 1 on a miss.')
  .addArgument(new Argument('[sections...]', 'what to measure; all by default').choices(Object.keys(SECTIONS)))
  .option('--pods <count>', 'burst: pods that arrive at once', count, 10_000)
  .option('--clusters <count>', 'subscription: clusters', count, 20)
  .option('--cluster-pods <count>', 'subscription: pods that arrive in each', count, 60)
  .option('--kinds <count>', 'kinds: kinds of node wanted at once', count, 300)
  .option('--days <count>', 'month: virtual days', count, 30)
  .option('--nodes <count>', 'fleet: nodes', count, 1000)
  .option('--seed <number>', 'picks the workload and the boot times', count, 1)
  .parse();

for (const [name, section] of Object.entries(SECTIONS)) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  const before = process.cpuUsage();
  console.log(`## ${name}\n\n| Figure | Measured | At most | |\n|---|---|---|---|`);
  for await (const { what, value, max, note } of section(program.opts())) {
    const missed = value > (max ?? Infinity);
    if (missed) process.exitCode = 1;
    console.log(`| ${what} | ${value}${note ? ` (${note})` : ''} | ${max ?? ''} | ${missed ? 'MISS' : ''} |`);
  }
  const { user, system } = process.cpuUsage(before);
  console.log(`\n${Math.round((user + system) / 1e6)} s of CPU, Node ${process.version}\n`);
}
