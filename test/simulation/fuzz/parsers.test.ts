import { fuzz } from './target.js';
import { PARSER_TARGETS } from './targets.js';

it.each(PARSER_TARGETS.map((each) => [each.title, each]))('%s', (_, each) => fuzz(each));
