import { registerApp } from '../../functions/app.js';
import type { Ports } from '../../shared/ports.js';
import { parseSettings } from '../../shared/settings.js';
import type { Services } from './services.js';

export interface RunningApp {
  /** A crash and a fresh start, with another build of the app if one is given. */
  restart(build?: typeof registerApp): Promise<void>;
  stop(): Promise<void>;
}

/** Starts the real app in the host. */
export async function runApp(
  { host, azure, settings, random }: Services,
  ports: Omit<Ports, 'random' | 'credential'>,
): Promise<RunningApp> {
  let lives = 0;
  const register = (build = registerApp): void => {
    const life = ++lives;
    const mortal = <Port extends object>(port: Port): Port => cutOff(port, () => life !== lives);
    build(parseSettings(settings), {
      clock: ports.clock,
      random,
      credential: azure.identity.credential,
      transport: mortal(ports.transport),
      store: mortal(ports.store),
      queue: mortal(ports.queue),
      topic: ports.topic && mortal(ports.topic),
      metrics: ports.metrics,
    });
  };
  await host.load(register);
  await host.start();
  return {
    restart: (build) => host.restart(() => register(build)),
    stop() {
      lives++;
      return host.stop();
    },
  };
}

/** A handler cannot be killed in process, so one that outlives its crash waits for ever at its next call. */
function cutOff<Port extends object>(port: Port, isDead: () => boolean): Port {
  return new Proxy(port, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => (isDead() ? new Promise(() => {}) : member.apply(target, args));
    },
  });
}
