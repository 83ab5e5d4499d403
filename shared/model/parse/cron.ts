import { CronExpressionParser } from 'cron-parser';
import { z } from 'zod';
import { messageOf } from '../errors.js';
import { complain } from './fields.js';
import { didYouMean, nearest, quote } from './suggest.js';

const MACROS = ['@yearly', '@annually', '@monthly', '@weekly', '@daily', '@midnight', '@hourly'];

export const schedule = z
  .string()
  .max(200)
  .transform((written, context) => {
    const expression = written.trim() === '@midnight' ? '@daily' : written.trim();
    const fault = faultInSchedule(expression);
    return fault ? complain(context, `${quote(written)} ${fault}`) : expression;
  });

function faultInSchedule(expression: string): string | undefined {
  // cron-parser also takes seconds, hashed and last-day fields, which Karpenter's cron does not.
  const standard = expression.split(/\s+/).length === 5 && !/[#HL]/.test(expression.replace(/thu|jul/gi, ''));
  if (!standard && !MACROS.includes(expression)) {
    const hint = didYouMean(nearest(expression, MACROS));
    return `is not a five-field cron schedule (in UTC) or a macro such as @daily${hint}`;
  }
  try {
    CronExpressionParser.parse(expression, { tz: 'UTC', currentDate: 0 });
    return undefined;
  } catch (error) {
    return `is not a cron schedule: ${messageOf(error)}`;
  }
}
