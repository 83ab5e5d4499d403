import { z } from 'zod';
import { fieldsOf } from '../model/parse/fields.js';
import { explain } from '../model/parse/reader.js';

export class CatalogError extends Error {
  override readonly name = 'CatalogError';
}

/** Told of each row that cannot be read. Without one, the first such row fails the whole parse. */
export type OnBadRow = (error: CatalogError) => void;

export interface RowFormat<Row> {
  /** What the user should have supplied, for the error message. */
  readonly source: string;
  /** The field of a page that holds its rows. */
  readonly pageField: string;
  readonly nameField: string;
  readonly schema: z.ZodType<Row>;
  /** Rows that fail this are skipped unread. */
  readonly concerns?: (row: unknown) => boolean;
}

/** The rows of a page, an array of pages or an array of rows. */
export function rowsIn(json: unknown, pageField: string): unknown[] | undefined {
  const pageRows = (page: unknown): unknown[] | undefined => {
    const rows = fieldsOf(page)[pageField];
    return Array.isArray(rows) ? rows : undefined;
  };
  return Array.isArray(json) ? json.flatMap((entry) => pageRows(entry) ?? [entry]) : pageRows(json);
}

export function parseRows<Row>(json: unknown, format: RowFormat<Row>, onBadRow?: OnBadRow): Row[] {
  const rows = rowsIn(json, format.pageField);
  if (!rows) throw new CatalogError(`expected ${format.source}: an array, or an object with "${format.pageField}"`);

  return rows.flatMap((row, index) => {
    if (format.concerns?.(row) === false) return [];
    const result = format.schema.safeParse(row);
    if (result.success) return [result.data];
    const fault =
      typeof row === 'string' ? `expected ${format.source}, whole and without --query` : faultIn(row, format.schema);
    const error = new CatalogError(`row ${index + 1}${nameOf(row, format.nameField)}: ${fault}`);
    if (!onBadRow) throw error;
    onBadRow(error);
    return [];
  });
}

/** A list that may be absent or null: the az CLI prints null where Resource Manager leaves a field out. */
export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** Normalises the name of a region or quota family, which Azure spells in several ways. */
export function foldName(name: string): string {
  return name.toLowerCase().replaceAll(' ', '');
}

function nameOf(row: unknown, nameField: string): string {
  const name = nameField.split('.').reduce((parent: unknown, key) => fieldsOf(parent)[key], row);
  return typeof name === 'string' && name ? ` (${name.slice(0, 80)})` : '';
}

/** Options put zod on a slower path, so only a bad row is parsed with them. */
function faultIn(row: unknown, schema: z.ZodType): string {
  const issue = schema.safeParse(row, { error: explain }).error?.issues[0];
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}
