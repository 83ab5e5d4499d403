// The hooks of azure.yaml, which manage what Joiner has outside its own resource group.
import { processSurroundings } from '../../cli/admin/surroundings.js';
import { messageOf } from '../../shared/model/errors.js';
import { connect } from './connect.js';
import { disconnect } from './disconnect.js';
import { checkOldGroup } from './own-group.js';
import { runProgram } from './shell.js';

const hook = new Map(Object.entries({ check: checkOldGroup, connect, disconnect })).get(process.argv[2] ?? '');
try {
  if (!hook) throw new Error('azd runs this script, with check, connect or disconnect.');
  await hook({ env: process.env, run: runProgram, say: console.error, ask: processSurroundings().ask });
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
