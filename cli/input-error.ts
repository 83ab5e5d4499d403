import { EXIT, Failure } from './exit.js';

/** Bad input or usage. */
export class InputError extends Failure {
  constructor(message: string) {
    super(EXIT.badInput, message);
  }
}
