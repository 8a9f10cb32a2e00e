import type { Command } from 'commander';

export function addRepair(_keelson: Command): void {}
