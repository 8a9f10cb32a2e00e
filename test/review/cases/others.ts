import type { Kind } from './kind';

export const OTHERS: Record<string, Kind> = {};
