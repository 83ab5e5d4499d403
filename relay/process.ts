import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../shared/model/errors.js';
import type { RelayFlags } from './command.js';
import { Relay } from './relay.js';
import { readSettings } from './settings.js';
import type { Log } from './status.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** One JSON object a line, so that no name or server message can forge another. */
const log: Log = (level, message) => console.log(JSON.stringify({ time: new Date(), level, message }));

export async function runUntilSignal(flags: RelayFlags, refuse: (message: string) => never): Promise<void> {
  const stopping = new AbortController();
  for (const name of STOP_SIGNALS) process.once(name, () => stopping.abort());

  const { relay, health } = await prepare(flags).catch((error: unknown) => refuse(messageOf(error)));
  log('info', `Relaying cluster ${flags.cluster} to ${flags.topic}`);
  try {
    await relay.run(stopping.signal);
  } finally {
    health?.close().closeAllConnections();
  }
  log('info', 'Stopped');
}

async function prepare(flags: RelayFlags): Promise<{ relay: Relay; health?: Server }> {
  const relay = new Relay(readSettings(flags, process.env), log);
  if (flags.healthPort === undefined) return { relay };
  return { relay, health: await serveHealth(flags.healthHost, flags.healthPort, () => relay.problems()) };
}

/** Serves the probes. An outage fails only readiness: a restart would cure nothing, and its backoff lasts minutes. */
async function serveHealth(host: string, port: number, problems: () => string[]): Promise<Server> {
  const server = createServer(({ url }, response) => {
    const found = url === '/readyz' ? problems() : [];
    response.setHeader('content-type', 'text/plain');
    if (url !== '/livez' && url !== '/readyz') response.writeHead(404).end('Try /livez or /readyz\n');
    else if (found.length > 0) response.writeHead(503).end(`Not working: ${found.join(', ')}\n`);
    else response.end('ok\n');
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new Error(`--health-port: cannot listen on ${host}:${port} (${(error as NodeJS.ErrnoException).code})`);
  }
  log('info', `Serving /livez and /readyz on port ${(server.address() as AddressInfo).port}`);
  return server;
}
