import { z } from 'zod';
import { messageOf } from '../model/errors.js';

/** `complaint` names the document, and says what to do about it. */
export function parseStored<Content>(text: string, schema: z.ZodType<Content>, complaint: string): Content {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    throw new Error(`${complaint} ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`);
  }
}

export function unreadable(key: string): string {
  return `${key} cannot be read. Deploy the release that wrote it.`;
}
