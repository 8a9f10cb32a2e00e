import type { Kind } from './kind';

export const AUTHENTICATION: Record<string, Kind> = {};
