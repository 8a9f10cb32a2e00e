export { toJson } from './json';
export { formatMarkdown, MARKDOWN_LIMIT } from './markdown';
export { formatText } from './text';
