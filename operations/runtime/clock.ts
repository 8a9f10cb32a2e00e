import { setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from '../session/session';

export const clock: Clock = { now: () => new Date(), sleep: (seconds) => sleep(seconds * 1000) };
