#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { defineRelayCommand } from '../relay/command.js';
import { messageOf } from '../shared/model/errors.js';
import { addAdminCommands } from './admin/commands.js';
import { addEmulateCommand } from './emulate.js';
import { EXIT, Failure } from './exit.js';
import { printable } from './format.js';
import { addPlanCommand } from './plan/command.js';
import { addReleaseCommand } from './release/command.js';

function exitCodeFor(error: unknown): number {
  // Commander has already printed its help or its complaint.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.badInput;
  process.stderr.write(`error: ${printable(messageOf(error))}\n`);
  return error instanceof Failure ? error.exitCode : EXIT.failed;
}

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` closes the pipe once it has seen enough.
  process.exit(error.code === 'EPIPE' ? undefined : exitCodeFor(error));
});

const program = new Command('joiner')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();
addPlanCommand(program);
addReleaseCommand(program);
addAdminCommands(program);
addEmulateCommand(program);
defineRelayCommand(program.command('relay'));

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitCodeFor(error);
}
