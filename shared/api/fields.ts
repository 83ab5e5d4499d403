import { z } from 'zod';

export const time = z.iso.datetime();
export const dollars = z.number().describe('US dollars at list prices');
export const reason = z.object({ code: z.string(), message: z.string(), nodePool: z.string().optional() });
export const amounts = z.object({ cpuMillis: z.number(), memoryMiB: z.number(), pods: z.number() });

export type ReasonView = z.output<typeof reason>;
