# Writes each fenced or indented block of a Markdown page to FOLDER/LINE.LANGUAGE. Indented blocks are shell.
function start(language) { file = sprintf("%s/%04d.%s", folder, NR, language) }

/^ *```/ {
    margin = index($0, "`")
    if (fenced = !fenced) start(substr($0, margin + 3)); else file = ""
    next
}
fenced { print substr($0, margin) > file; next }
/^$/ { blank = 1; next }
/^    / && (blank || file) {
    if (!file) start("sh")
    print substr($0, 5) > file
    blank = 0
    next
}
{ blank = 0; file = "" }
