import type { Command } from 'commander';

export function addImport(_keelson: Command): void {}
