import colours from 'picocolors';
import type { SocketServices } from '../../emulator/world/socket-services.js';
import { messageOf } from '../../shared/model/errors.js';
import { explain } from './explain.js';
import { scaleDown } from './scale-down.js';
import { scaleUp } from './scale-up.js';
import { type Scene, Stage } from './stage.js';

/** Emulated seconds in a real one. */
export const TOUR_SPEED = 20;
/** Quicker than in tests, so that the whole tour stays under a minute. */
export const TOUR_VMS = { bootMs: [40_000, 70_000], newPoolMs: 20_000 } as const;

/** Each scene starts from the cluster that the one before left. */
const SCENES: readonly Scene[] = [scaleUp, scaleDown, explain];

/** False when a scene failed. Being stopped is no failure. */
export async function runTour(world: SocketServices, key: string, signal: AbortSignal): Promise<boolean> {
  console.log(`\nTimes and prices are emulated, not measured on Azure. The clock runs ${TOUR_SPEED} times as fast.`);
  const stage = new Stage(world, key, signal);
  for (const [index, scene] of SCENES.entries()) {
    console.log(`\n${colours.bold(`${index + 1}. ${scene.title}`)}`);
    try {
      await scene.play(stage);
    } catch (error) {
      if (signal.aborted) return true;
      console.error(`\nThe tour failed in "${scene.title}": ${messageOf(error)}`);
      return false;
    }
  }
  console.log('\nThe tour is over.');
  return true;
}
