# GitHub's REST API as tools. `shared` only holds what the tools below refer to.
server:
  name: github
  config: {accessToken: ""}

shared:
  - &headers
    - &token {key: Authorization, value: "Bearer {{.config.accessToken}}"}
    - &version {key: X-GitHub-Api-Version, value: "2022-11-28"}
    - {key: Accept, value: application/vnd.github+json}
  - &get {method: GET, headers: *headers, argsToUrlParam: true}
  - &post {method: POST, headers: *headers, argsToJsonBody: true}
  - &put {<<: *post, method: PUT}
  - &patch {<<: *post, method: PATCH}
  - &delete {<<: *post, method: DELETE}
  - &raw {<<: *get, headers: [*token, *version, {key: Accept, value: application/vnd.github.raw+json}]}
  - &diff {<<: *get, headers: [*token, *version, {key: Accept, value: application/vnd.github.diff}]}
  - &owner {name: owner, type: string, required: true, description: The user or organisation}
  - &repo {name: repo, type: string, required: true}
  - &path {name: path, type: string, required: true, description: From the repository's root}
  - &ref {name: ref, type: string, description: "A branch, tag or commit"}
  - &branch {name: branch, type: string, description: The default branch unless given}
  - &message {name: message, type: string, required: true, description: The commit message}
  - &issue {name: issue_number, type: integer, required: true}
  - &pull {name: pull_number, type: integer, required: true}
  - &run {name: run_id, type: integer, required: true}
  - &title {name: title, type: string, required: true}
  - &body {name: body, type: string, description: Markdown}
  - &text {<<: *body, required: true}
  - &labels {name: labels, type: array, items: {type: string}}
  - &assignees {name: assignees, type: array, items: {type: string}}
  - &state {name: state, type: string, enum: [open, closed]}
  - &states {name: state, type: string, enum: [open, closed, all]}
  - &query {name: q, type: string, required: true, description: "In GitHub's search syntax, such as `timeout repo:owner/name`"}
  - &page {name: page, type: integer}
  - &size {name: per_page, type: integer, default: 20, description: At most 100}
  - &repos {body: "{{range .}}{{.full_name}} ({{.stargazers_count}} stars) {{.description}}\n{{else}}None.{{end}}"}
  - &issues {body: "{{range .}}#{{.number}} [{{.state}}] {{.title}} by {{.user.login}} {{.html_url}}\n{{else}}None.{{end}}"}
  - &comments {body: "{{range .}}{{.id}} {{.user.login}} {{.created_at}}{{if .path}} {{.path}}:{{.line}}{{end}}\n{{.body}}\n\n{{else}}None.{{end}}"}
  - &item {body: "#{{.number}} [{{.state}}] {{.title}} {{.html_url}}"}
  - &link {body: "{{.id}} {{.html_url}}"}
  - &commit {body: "Committed {{.commit.sha}} {{.commit.html_url}}"}

tools:
  # Repositories
  - name: get_me
    description: The user whom the token belongs to.
    requestTemplate: {<<: *get, url: "https://api.github.com/user"}
  - name: list_repositories
    description: List the repositories of the token's user.
    args: [*page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/user/repos"}
    responseTemplate: *repos
  - name: get_repository
    description: Get a repository, with its default branch.
    args: [*owner, *repo]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}"}
  - name: create_repository
    description: Create a repository for the token's user.
    args:
      - {name: name, type: string, required: true}
      - {name: description, type: string}
      - {name: private, type: boolean, default: true}
      - {name: auto_init, type: boolean, description: "Start with a README"}
    requestTemplate: {<<: *post, url: "https://api.github.com/user/repos"}
    responseTemplate: *link
  - name: fork_repository
    description: Fork a repository.
    args: [*owner, *repo, {name: organization, type: string}]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/forks"}
    responseTemplate: *link
  - name: list_tags
    description: List tags.
    args: [*owner, *repo, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/tags"}
    responseTemplate: {body: "{{range .}}{{.name}} {{.commit.sha}}\n{{else}}None.{{end}}"}
  - name: list_releases
    description: List releases.
    args: [*owner, *repo, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/releases"}
    responseTemplate: {body: "{{range .}}{{.tag_name}} {{.name}} {{.html_url}}\n{{else}}None.{{end}}"}
  # Files
  - name: get_file_contents
    description: Read a file's text.
    args: [*owner, *repo, *path, *ref]
    requestTemplate: {<<: *raw, url: "https://api.github.com/repos/{owner}/{repo}/contents/{path}"}
  - name: list_directory
    description: List a folder, or describe one file, with the sha that a change to a file needs.
    args: [*owner, *repo, {name: path, type: string, description: "The root unless given"}, *ref]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/contents/{path}"}
    responseTemplate: {body: "{{if .sha}}{{.type}} {{.path}} {{.sha}}{{else}}{{range .}}{{.type}} {{.path}} {{.sha}}\n{{else}}None.{{end}}{{end}}"}
  - name: create_or_update_file
    description: Write one file, as a commit.
    args:
      - *owner
      - *repo
      - *path
      - *message
      - {name: content, type: string, required: true, description: "Plain text"}
      - *branch
      - {name: sha, type: string, description: "Of the file being replaced, from list_directory"}
    requestTemplate:
      method: PUT
      url: "https://api.github.com/repos/{owner}/{repo}/contents/{path}"
      headers: *headers
      body: |-
        {"message": {{toJson .args.message}}, "content": "{{b64enc .args.content}}"
        {{- with .args.branch}}, "branch": {{toJson .}}{{end}}
        {{- with .args.sha}}, "sha": {{toJson .}}{{end}}}
    responseTemplate: *commit
  - name: delete_file
    description: Delete one file, as a commit.
    args:
      - *owner
      - *repo
      - *path
      - *message
      - {name: sha, type: string, required: true, description: "From list_directory"}
      - *branch
    requestTemplate: {<<: *delete, url: "https://api.github.com/repos/{owner}/{repo}/contents/{path}"}
    responseTemplate: *commit
  # Branches and commits
  - name: list_branches
    description: List branches, with their latest commits.
    args: [*owner, *repo, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/branches"}
    responseTemplate: {body: "{{range .}}{{.name}} {{.commit.sha}}\n{{else}}None.{{end}}"}
  - name: get_branch
    description: Get a branch and its latest commit.
    args: [*owner, *repo, {name: branch, type: string, required: true}]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/branches/{branch}"}
    responseTemplate: {body: "{{.name}} {{.commit.sha}} protected: {{.protected}}"}
  - name: create_branch
    description: Create a branch at a commit.
    args:
      - *owner
      - *repo
      - {name: branch, type: string, required: true}
      - {name: sha, type: string, required: true, description: "From get_branch"}
    requestTemplate:
      method: POST
      url: "https://api.github.com/repos/{owner}/{repo}/git/refs"
      headers: *headers
      body: |-
        {"ref": "refs/heads/{{.args.branch}}", "sha": "{{.args.sha}}"}
    responseTemplate: {body: "{{.ref}} {{.object.sha}}"}
  - name: delete_branch
    description: Delete a branch.
    args: [*owner, *repo, {name: branch, type: string, required: true}]
    requestTemplate: {<<: *delete, url: "https://api.github.com/repos/{owner}/{repo}/git/refs/heads/{branch}"}
  - name: list_commits
    description: List commits, newest first.
    args:
      - *owner
      - *repo
      - {name: sha, type: string, description: "A branch or commit to start from"}
      - {name: path, type: string}
      - {name: author, type: string}
      - *page
      - *size
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/commits"}
    responseTemplate: {body: "{{range .}}{{.sha}} {{.commit.author.date}} {{.commit.author.name}}: {{trunc 200 .commit.message}}\n{{else}}None.{{end}}"}
  - name: get_commit
    description: Get a commit and its changes.
    args: [*owner, *repo, {<<: *ref, required: true}]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/commits/{ref}"}
    responseTemplate: {body: "{{.sha}} {{.commit.author.name}}\n{{.commit.message}}\n{{range .files}}\n{{.status}} {{.filename}}\n{{.patch}}{{end}}"}
  - name: compare_commits
    description: The diff between two branches or commits.
    args:
      - *owner
      - *repo
      - {name: base, type: string, required: true}
      - {name: head, type: string, required: true}
    requestTemplate: {<<: *diff, url: "https://api.github.com/repos/{owner}/{repo}/compare/{base}...{head}"}
  # Issues
  - name: list_issues
    description: List issues. GitHub counts pull requests among them.
    args:
      - *owner
      - *repo
      - *states
      - {name: labels, type: string, description: "Comma-separated"}
      - {name: assignee, type: string}
      - *page
      - *size
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/issues"}
    responseTemplate: *issues
  - name: get_issue
    description: Get an issue.
    args: [*owner, *repo, *issue]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/issues/{issue_number}"}
  - name: create_issue
    description: Open an issue.
    args: [*owner, *repo, *title, *body, *labels, *assignees]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/issues"}
    responseTemplate: *item
  - name: update_issue
    description: Edit, close or reopen an issue.
    args: [*owner, *repo, *issue, {name: title, type: string}, *body, *state, *labels, *assignees]
    requestTemplate: {<<: *patch, url: "https://api.github.com/repos/{owner}/{repo}/issues/{issue_number}"}
    responseTemplate: *item
  - name: list_issue_comments
    description: List the comments on an issue or a pull request.
    args: [*owner, *repo, *issue, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/issues/{issue_number}/comments"}
    responseTemplate: *comments
  - name: add_issue_comment
    description: Comment on an issue or a pull request.
    args: [*owner, *repo, *issue, *text]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/issues/{issue_number}/comments"}
    responseTemplate: *link
  - name: list_labels
    description: List labels.
    args: [*owner, *repo, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/labels"}
    responseTemplate: {body: "{{range .}}{{.name}}: {{.description}}\n{{else}}None.{{end}}"}
  # Pull requests and reviews
  - name: list_pull_requests
    description: List pull requests.
    args:
      - *owner
      - *repo
      - *states
      - {name: head, type: string, description: "user:branch"}
      - {name: base, type: string}
      - *page
      - *size
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/pulls"}
    responseTemplate: *issues
  - name: get_pull_request
    description: Get a pull request.
    args: [*owner, *repo, *pull]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}"}
    responseTemplate: {body: "#{{.number}} [{{.state}}] {{.title}} by {{.user.login}} {{.html_url}}\n{{.head.label}} ({{.head.sha}}) into {{.base.ref}}; draft: {{.draft}}, merged: {{.merged}}, mergeable: {{.mergeable_state}}\n\n{{.body}}"}
  - name: get_pull_request_diff
    description: Get a pull request's diff.
    args: [*owner, *repo, *pull]
    requestTemplate: {<<: *diff, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}"}
  - name: list_pull_request_files
    description: List the files that a pull request changes.
    args: [*owner, *repo, *pull, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/files"}
    responseTemplate: {body: "{{range .}}{{.status}} {{.filename}} +{{.additions}} -{{.deletions}}\n{{else}}None.{{end}}"}
  - name: create_pull_request
    description: Open a pull request.
    args:
      - *owner
      - *repo
      - *title
      - {name: head, type: string, required: true, description: "The branch with the changes"}
      - {name: base, type: string, required: true, description: "The branch to merge into"}
      - *body
      - {name: draft, type: boolean}
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/pulls"}
    responseTemplate: *item
  - name: update_pull_request
    description: Edit, close or reopen a pull request.
    args: [*owner, *repo, *pull, {name: title, type: string}, *body, *state, {name: base, type: string}]
    requestTemplate: {<<: *patch, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}"}
    responseTemplate: *item
  - name: merge_pull_request
    description: Merge a pull request.
    args:
      - *owner
      - *repo
      - *pull
      - {name: merge_method, type: string, enum: [merge, squash, rebase]}
      - {name: commit_title, type: string}
      - {name: sha, type: string, description: "Merge only if this is still the head"}
    requestTemplate: {<<: *put, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/merge"}
  - name: request_reviewers
    description: Ask people to review a pull request.
    args: [*owner, *repo, *pull, {name: reviewers, type: array, required: true, items: {type: string}}]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers"}
    responseTemplate: *item
  - name: list_reviews
    description: List a pull request's reviews.
    args: [*owner, *repo, *pull, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/reviews"}
    responseTemplate: {body: "{{range .}}{{.id}} {{.user.login}} {{.state}}\n{{.body}}\n\n{{else}}None.{{end}}"}
  - name: create_review
    description: Review a pull request.
    args:
      - *owner
      - *repo
      - *pull
      - {name: event, type: string, required: true, enum: [APPROVE, REQUEST_CHANGES, COMMENT]}
      - *body
      - {name: comments, type: array, description: "Each has path, line and body", items: {type: object}}
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/reviews"}
    responseTemplate: *link
  - name: list_review_comments
    description: List the comments on a pull request's lines.
    args: [*owner, *repo, *pull, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/comments"}
    responseTemplate: *comments
  - name: reply_to_review_comment
    description: Answer a comment on a line.
    args: [*owner, *repo, *pull, {name: comment_id, type: integer, required: true}, *text]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies"}
    responseTemplate: *link
  # Search
  - name: search_repositories
    description: Search repositories.
    args: [*query, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/search/repositories"}
    responseTemplate: {body: "{{range .items}}{{.full_name}} ({{.stargazers_count}} stars) {{.description}}\n{{else}}None.{{end}}"}
  - name: search_code
    description: Search code.
    args: [*query, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/search/code"}
    responseTemplate: {body: "{{range .items}}{{.repository.full_name}} {{.path}}\n{{else}}None.{{end}}"}
  - name: search_issues
    description: Search issues or pull requests. Add is:issue or is:pull-request.
    args: [*query, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/search/issues"}
    responseTemplate: {body: "{{range .items}}#{{.number}} [{{.state}}] {{.title}} by {{.user.login}} {{.html_url}}\n{{else}}None.{{end}}"}
  - name: search_users
    description: Search users.
    args: [*query, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/search/users"}
    responseTemplate: {body: "{{range .items}}{{.login}} {{.html_url}}\n{{else}}None.{{end}}"}
  # Workflows
  - name: list_workflows
    description: List Actions workflows.
    args: [*owner, *repo, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/actions/workflows"}
    responseTemplate: {body: "{{range .workflows}}{{.id}} {{.name}} {{.path}} {{.state}}\n{{else}}None.{{end}}"}
  - name: run_workflow
    description: Start a workflow that has a workflow_dispatch trigger.
    args:
      - *owner
      - *repo
      - {name: workflow_id, type: string, required: true, description: "Its id or file name"}
      - {name: ref, type: string, required: true, description: "A branch or tag"}
      - {name: inputs, type: object}
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/actions/workflows/{workflow_id}/dispatches"}
  - name: list_workflow_runs
    description: List workflow runs (CI), newest first.
    args:
      - *owner
      - *repo
      - {name: branch, type: string}
      - {name: status, type: string}
      - {name: head_sha, type: string}
      - *page
      - *size
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/actions/runs"}
    responseTemplate: {body: "{{range .workflow_runs}}{{.id}} {{.name}} {{.head_branch}} {{.status}} {{.conclusion}}\n{{else}}None.{{end}}"}
  - name: get_workflow_run
    description: Get a workflow run.
    args: [*owner, *repo, *run]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/actions/runs/{run_id}"}
    responseTemplate: {body: "{{.id}} {{.name}} {{.head_sha}} {{.status}} {{.conclusion}} {{.html_url}}"}
  - name: list_workflow_jobs
    description: List a run's jobs and their steps.
    args: [*owner, *repo, *run, *page, *size]
    requestTemplate: {<<: *get, url: "https://api.github.com/repos/{owner}/{repo}/actions/runs/{run_id}/jobs"}
    responseTemplate: {body: "{{range .jobs}}{{.name}}: {{.status}} {{.conclusion}}{{range .steps}}\n  {{.name}}: {{.conclusion}}{{end}}\n{{else}}None.{{end}}"}
  - name: rerun_failed_jobs
    description: Run a workflow run's failed jobs again.
    args: [*owner, *repo, *run]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs"}
  - name: cancel_workflow_run
    description: Cancel a workflow run.
    args: [*owner, *repo, *run]
    requestTemplate: {<<: *post, url: "https://api.github.com/repos/{owner}/{repo}/actions/runs/{run_id}/cancel"}
