// Records what this release stores, as a new set of fixtures: npm run fixtures -- <name of the set>
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { FIXTURES } from '../fixtures.js';
import { fieldsOf, SCHEMAS } from '../schemas.js';
import { fewestCovering } from './samples.js';
import { SCENES } from './scenes.js';
import { Witness } from './witness.js';

const set = process.argv[2] ?? '';
const folder = `${FIXTURES}/${set}`;
if (!/^\w[\w.-]*$/.test(set)) refuse('Name the new set after the release, as in: npm run fixtures -- 0.2.0');
if (existsSync(folder)) refuse(`${folder} exists. It stands for what users have stored, so it is never recorded again`);

const witness = new Witness();
for (const scene of SCENES) {
  const world = await scene((each) => witness.watch(each));
  witness.endScene();
  await world.stop();
}
for (const [name, values] of witness.candidates()) write(name, fewestCovering(values));
write(
  'fields',
  Object.entries(SCHEMAS).map(([format, schema]) => ({ format, ...fieldsOf(schema) })),
);

function write(name: string, values: readonly unknown[]): void {
  const file = `${folder}/${name}.jsonl`;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, values.map((value) => `${JSON.stringify(value)}\n`).join(''), { flag: 'wx' });
}

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}
