// Prints what Neo4j's checker finds in the Cypher on stdin, and the statements as its parser splits them.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { lintCypherQuery, parseStatementsStrs } = createRequire(import.meta.url)("@neo4j-cypher/language-support");
const text = readFileSync(0, "utf8");
const problems = lintCypherQuery(text, {}).diagnostics.map((diagnostic) => diagnostic.message);
console.log(JSON.stringify({ problems, statements: parseStatementsStrs(text).filter((part) => part.trim()) }));
