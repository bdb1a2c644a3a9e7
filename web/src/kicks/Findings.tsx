import type { Kick, Report } from "../api/kicks";
import { visible } from "../lib/format";
import { Card, Table } from "../ui/Layout";
import { Badge } from "../ui/States";

const tones = { info: "plain", low: "info", medium: "warn", high: "bad", critical: "bad" } as const;

function AgentReport({ report }: { report: Report }) {
  return (
    <>
      <p class="summary">{report.summary}</p>
      <Table columns={["Severity", "Finding"]} empty="The agent reported no findings.">
        {report.findings.map(({ severity, title, summary, file, line }, index) => (
          <tr key={index}>
            <td>
              <Badge tone={tones[severity]}>{severity}</Badge>
            </td>
            <td class="wide">
              <strong>{title}</strong>{" "}
              {typeof file === "string" && <code>{visible(line ? `${file}:${line}` : file)}</code>}
              <p class="muted">{summary}</p>
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}

/** Shows what the scan found, what the agent reported, and the work that was not pushed. */
export function Findings({ kick }: { kick: Kick }) {
  return (
    <>
      {kick.findings.length > 0 && (
        <Card title="Findings of the scan">
          <Table columns={["Rule", "File", "Commit"]}>
            {kick.findings.map(({ rule, file, commit }, index) => (
              <tr key={index}>
                <td>
                  <Badge tone="bad">{rule}</Badge>
                </td>
                <td class="wide">
                  <code>{visible(file)}</code>
                </td>
                <td>
                  <code>{commit.slice(0, 10)}</code>
                </td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
      {kick.reports.map(({ file, valid, errors, report }) => (
        <Card key={file} title={`Report: ${visible(file)}`} actions={!valid && <Badge tone="bad">invalid</Badge>}>
          {valid && report ? (
            <AgentReport report={report} />
          ) : (
            <p class="nothing">{errors.join("\n") || "The report is no longer stored."}</p>
          )}
        </Card>
      ))}
      {kick.unpushed && kick.unpushed.length > 0 && (
        <Card title="Work that was not pushed">
          <p class="summary">
            It is kept in <code>{kick.workspace}</code>.
          </p>
          <Table columns={["Kind", "Name", "Commit"]}>
            {kick.unpushed.map(({ kind, name, commit }, index) => (
              <tr key={index}>
                <td class="muted">{kind}</td>
                <td class="wide">
                  <code>{visible(name)}</code>
                </td>
                <td>{commit && <code>{commit.slice(0, 10)}</code>}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}
