# The rules and the routes. The functions get their text, since yamldecode would make a number of a namespace named 007,
# and check all of it before they act on any. What is decoded here serves for rights, and for the checks of a plan.

locals {
  given   = { rules = var.rules, routes = var.routes }
  sources = { for kind, it in local.given : kind => try("${kind} (${it})", kind) }
  texts   = { for kind, it in local.given : kind => it == null ? null : can(tostring(it)) ? file(it) : jsonencode(it) }

  # Each line stays, so that an error's line is that of the file.
  uncommented = { for kind, text in local.texts : kind => replace(coalesce(text, "{}"), "/(?m)^([^'\"#\\n]*[ \\t])?#.*$/", "$1") }

  # No try(): an error of yamldecode has the line and the column. It takes no file that has only comments.
  rules  = yamldecode(trimspace(local.uncommented.rules) == "" ? "{}" : coalesce(local.texts.rules, "{}"))
  routes = yamldecode(coalesce(local.texts.routes, "{}"))

  # A comment takes room, and may hold an old credential. But within text of several lines, a # starts none.
  deployed_routes = try(yamldecode(local.uncommented.routes), null) == local.routes ? local.uncommented.routes : local.texts.routes

  # What is under a wrong name would escape the search for credentials.
  misspelt_destinations = flatten([
    for name, settings in try(merge(local.routes.destinations), {}) : try(
      formatlist("destinations.%s.%s", name, setsubtract(keys(settings), local.shared.destination_fields[settings.type])),
      ["destinations.${name}.type"],
    )
  ])

  route_fields = flatten([
    for name, settings in try(merge(local.routes.destinations), {}) : concat(
      [
        for field, value in try(merge(settings), {}) : { name = name, settings = settings, field = field, place = field, value = value }
        if !contains(["type", "headers"], field)
      ],
      [
        for header, value in try(merge(settings.headers), {}) :
        { name = name, settings = settings, field = "headers", place = "headers.${header}", value = value }
      ],
    )
  ])

  # `text` is what anyone who can see the function could read.
  route_values = [
    for it in local.route_fields : {
      place    = "destinations.${it.name}.${it.place}"
      header   = it.field == "headers" ? it.place : ""
      field    = it.field
      type     = try(tostring(it.settings.type), null)
      region   = try(tostring(it.settings.region), null)
      secret   = try(tostring(it.value.secret), null)
      variable = try(tostring(it.value.env), null)
      text     = try(tostring(it.value), var.routes_environment[it.value.env], null)
    }
  ]

  url_with_login = "://[^/\\s]*@"
  token          = "(?i:^(bearer|basic|token|splunk|apikey) +\\S)|\\beyJ[\\w-]+\\.eyJ|\\b(AKIA|ASIA)[A-Z0-9]{16}|\\b(xox[a-z]-|gh[pousr]_|github_pat_|glpat-|gl(c|sa)_)\\w"

  plain_credentials = [
    for it in local.route_values : it.place if it.text == null ? false : anytrue([
      contains(["routingKey", "signingSecret"], it.field),
      can(regex(local.shared.patterns.secret_name, it.header)),
      contains(["url", "headers"], it.field) && can(regex("${local.token}|${local.url_with_login}", it.text)),
      it.field == "url" && anytrue([
        it.type == "slack",
        it.type == "teams",
        can(regex(local.shared.patterns.secret_host, regex("://([^/:?#]+)", lower(it.text))[0])),
        can(regex(local.shared.patterns.secret_name, join(" ", regexall("[?&][^=&#]*", it.text)))),
      ]),
    ])
  ]

  unset_variables = [for it in local.route_values : it.place if it.variable != null && it.text == null]

  # Each goes into a policy, where a * would be a right on all.
  resource_names = {
    topicArn = "^arn:[\\w-]+:sns:[\\w-]+:\\d{12}:[\\w-]+(\\.fifo)?$"
    logGroup = "^[\\w./#-]{1,512}$"
    region   = "^[a-z]{2,4}(-[a-z]+)+-\\d$"
    secret   = "^(arn:[\\w-]+:secretsmanager:[\\w-]+:\\d{12}:secret:)?[\\w/+=.@-]{1,512}$"
  }
  misnamed_resources = [
    for it in local.route_values : it.place if anytrue([
      it.secret != null && !can(regex(local.resource_names.secret, it.secret)),
      it.text != null && !can(regex(lookup(local.resource_names, it.field, ""), it.text)),
    ])
  ]
}
