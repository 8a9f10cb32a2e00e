import type { Kind } from './kind';

export const PARAMETERS: Record<string, Kind> = {};
