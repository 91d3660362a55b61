#include "qualify/report/page.hpp"

namespace qualify::report::html {
namespace {

// Print is always light.
constexpr const char* colour_rules = R"(
:root { color-scheme: light; --paper: #fff; --card: #f6f7f9; --ink: #1b2028; --quiet: #59626f;
  --rule: #d8dce3; --good: #14692f; --good-wash: #e4f5e9; --bad: #b3201c; --bad-wash: #fdebe9;
  --doubt: #7d5200; --doubt-wash: #fdf3d7; --s0: #1a62c9; --s1: #b85400; --s2: #0c7a6c;
  --s3: #8a43c2; --s4: #b92a72; --s5: #59626f; }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --paper: #12151a; --card: #1b2028; --ink: #e4e8ee; --quiet: #9ca6b4;
    --rule: #343c48; --good: #6fd68f; --good-wash: #14291c; --bad: #ff9088; --bad-wash: #341a1a;
    --doubt: #edc35c; --doubt-wash: #2f2712; --s0: #6caaff; --s1: #ffa555; --s2: #4fd1be;
    --s3: #c79bf2; --s4: #f784b9; --s5: #9ca6b4; } }
.good { --tone: var(--good); --wash: var(--good-wash); }
.bad { --tone: var(--bad); --wash: var(--bad-wash); }
.doubtful { --tone: var(--doubt); --wash: var(--doubt-wash); }
.neutral { --tone: var(--quiet); --wash: var(--card); }
)";

constexpr const char* text_rules = R"(
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 1.5rem 1rem; max-width: 68rem; background: var(--paper);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.5rem; margin: 0 0 .8rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .7rem; padding-bottom: .3rem;
  border-bottom: 1px solid var(--rule); }
h3 { font-size: 1rem; margin: 1.3rem 0 .5rem; }
p { margin: .5rem 0; }
a { color: var(--s0); text-decoration: none; }
a:hover { text-decoration: underline; }
code, .banner strong { font-family: ui-monospace, "DejaVu Sans Mono", monospace; }
code { font-size: .9em; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.1rem; margin-top: 1rem; }
footer { margin-top: 2.5rem; }
footer, .aside, summary { color: var(--quiet); font-size: .87rem; }
summary { cursor: pointer; margin: .7rem 0; }
.banner { padding: .6rem 1.1rem; border-left: 6px solid var(--tone); border-radius: 6px;
  background: var(--wash); }
.banner dl { margin: .6rem 0 .4rem; }
.banner strong { font-size: 1.6rem; color: var(--tone); margin-right: .4rem; }
.badge { padding: .05rem .5rem; border: 1px solid var(--tone); border-radius: 1rem;
  color: var(--tone); background: var(--wash); font-size: .8rem; white-space: nowrap; }
.findings { list-style: none; margin: 0; padding: 0; }
.findings li { padding: .5rem 0; border-top: 1px solid var(--rule); }
section .findings li:first-child { border-top: 0; }
.findings p { margin: .15rem 0 0; white-space: pre-line; }
.replies { display: grid; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr)); gap: .5rem;
  margin: .4rem 0; }
.replies div { padding: .4rem .6rem; border-radius: 6px; background: var(--card); }
.replies small { display: block; color: var(--quiet); }
.replies code { white-space: pre-wrap; }
mark { color: var(--bad); background: var(--bad-wash); outline: 1px solid var(--bad); }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .35rem 1.2rem; }
dt { color: var(--quiet); }
dd { margin: 0; white-space: pre-line; }
.scroll { overflow-x: auto; margin: .5rem 0; }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums;
  min-width: min(100%, 38rem); }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--rule); text-align: left;
  vertical-align: top; }
th { color: var(--quiet); font-weight: 600; }
.figure { text-align: right; white-space: nowrap; }
td.good, td.bad, td.doubtful { background: var(--wash); color: var(--tone); }
tr.lead td, tr.under td { border-bottom: 0; padding-block: .15rem; }
tr.lead td { border-top: 1px solid var(--rule); padding-top: .35rem; }
tr.under td:first-child { padding-left: 1.6rem; }
.grid table { min-width: 0; }
.grid td { border: 2px solid var(--paper); }
)";

constexpr const char* chart_rules = R"(
.figures { display: grid; gap: .8rem; margin: .6rem 0;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 19rem), 1fr)); }
figure { margin: 0; padding: .7rem .8rem; border: 1px solid var(--rule); border-radius: 6px;
  background: var(--card); min-width: 0; }
figcaption { font-weight: 600; font-size: .92rem; }
figcaption .badge { float: right; margin-left: .5rem; font-weight: 400; }
figure p { margin: .1rem 0; font-size: .82rem; color: var(--quiet); }
figure b { color: var(--ink); font-weight: 600; }
figure > svg { display: block; width: 100%; max-width: 28rem; margin: .3rem auto; }
svg text { font-size: 11px; fill: var(--quiet); }
.key { width: 24px; height: 8px; margin-right: .35rem; }
.rule { stroke: var(--rule); }
.series { fill: none; stroke: var(--hue); stroke-width: 2; stroke-linejoin: round; }
.dot { fill: var(--hue); }
.s0 { --hue: var(--s0); }
.s1 { --hue: var(--s1); stroke-dasharray: 6 3; }
.s2 { --hue: var(--s2); stroke-dasharray: 2 2; }
.s3 { --hue: var(--s3); stroke-dasharray: 9 2 2 2; }
.s4 { --hue: var(--s4); stroke-dasharray: 4 4; }
.s5 { --hue: var(--s5); stroke-dasharray: 12 3; }
.allowed { fill: var(--good); opacity: .16; }
.limit { stroke: var(--ink); stroke-width: 1.5; }
.interval { stroke: var(--tone); stroke-width: 3; }
.open { stroke-dasharray: 2 4; stroke-width: 2; }
.estimate { fill: var(--tone); stroke: var(--card); stroke-width: 1.5; }
)";

constexpr const char* media_rules = R"(
@media screen and (max-width: 34rem) {
  dl { grid-template-columns: minmax(0, 1fr); gap: 0; }
  dd { margin-bottom: .5rem; }
  table { font-size: .8rem; }
  th, td { padding: .3rem .25rem; }
  th { font-size: .7rem; }
  td { overflow-wrap: anywhere; min-width: 5rem; }
  td.figure { min-width: 0; }
  tr.under td:first-child { padding-left: .25rem; }
  .banner strong { display: block; } }
@media print {
  * { print-color-adjust: exact; -webkit-print-color-adjust: exact; }
  html { font-size: 13px; }
  body { padding: 0; max-width: none; font-size: 1rem; }
  nav, .screen-only { display: none; }
  .scroll { overflow: visible; }
  .figures { grid-template-columns: repeat(3, 1fr); }
  td { overflow-wrap: anywhere; }
  figure, tr, li { break-inside: avoid; }
  h2, h3, summary { break-after: avoid; }
  details::details-content { content-visibility: visible; } }
)";

}  // namespace

Html style_sheet() {
  return {fmt::format("{}{}{}{}", colour_rules, text_rules, chart_rules, media_rules)};
}

}  // namespace qualify::report::html
