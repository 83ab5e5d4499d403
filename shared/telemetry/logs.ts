import type { LogFormat } from '../ports.js';

/** For a terminal. */
export const plainLog: LogFormat = ({ cluster, message }) => `[${cluster}] ${message}`;

/** For a log store, whose queries can pick the fields out. */
export const jsonLog: LogFormat = (record) => JSON.stringify(record);
