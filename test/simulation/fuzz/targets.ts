import { CATALOG_TARGETS } from './catalog.js';
import { OBJECT_TARGETS } from './objects.js';
import { SERVICE_TARGETS } from './service.js';
import { VALUE_TARGETS } from './values.js';

export const PARSER_TARGETS = [...VALUE_TARGETS, ...OBJECT_TARGETS, ...CATALOG_TARGETS, ...SERVICE_TARGETS];
