export { type JsonReport, toJson } from './json';
export { formatMarkdown } from './markdown';
export { formatText } from './text';
