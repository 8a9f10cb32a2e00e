import type { Format } from './output';

export interface RolloutOptions {
  readonly promote?: string;
  readonly restart: boolean;
  readonly timeout?: string;
  readonly yes?: boolean;
  readonly abort?: boolean;
  readonly format: Format;
}
