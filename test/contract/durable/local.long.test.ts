import { createWorld, type World } from '../../../emulator/world.js';
import { registerApp } from '../../../functions/app.js';
import { registerFacts } from './facts.js';
import { QUICK_AZURE, registerClientLender, rigOf } from './rig.js';
import { describeContract, WORLD } from './suite.js';

const KEY = 'in-process-key';
let world: World;

describeContract({
  async start() {
    world = await createWorld({ ...WORLD, behaviour: QUICK_AZURE });
    let borrowClient: ReturnType<typeof registerClientLender>;
    let afterReply: (() => void) | undefined;
    const restart = () =>
      world.restartHost((settings, ports) => {
        const sendRequest = (request) => ports.transport.sendRequest(request).finally(() => afterReply?.());
        registerApp(settings, { ...ports, transport: { sendRequest } });
        registerFacts();
        borrowClient = registerClientLender();
      });
    await restart();
    const surroundings = {
      world,
      key: KEY,
      wait: (durationMs: number) => world.clock.sleep(durationMs),
      async crashWhen(isDue: () => boolean) {
        await new Promise((resolve) => {
          afterReply = () => {
            if (!isDue()) return;
            afterReply = undefined;
            resolve(restart());
          };
        });
        rig.client = await borrowClient(world);
      },
    };
    const rig = { ...rigOf(surroundings, await borrowClient(world)), stop: world.stop };
    return rig;
  },

  async during(work) {
    let isOver = false;
    const settled = work.finally(() => {
      isOver = true;
    });
    await Promise.all([settled, world.runUntil(() => isOver, Infinity)]);
  },
});
