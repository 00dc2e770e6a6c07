% Runs the functions of an Octave file for `emverify check`.
% Each request is its length in 12 characters, and a call of `describe` or `answer`.
% Each reply is a marked line of JSON. The user's file has the base workspace to itself.
function emverify_driver()
  mlock();
  crash_dumps_octave_core(false);
  warning("off", "all");
  pause("off");
  set(0, "defaultfigurevisible", "off");
  while (count = str2double(fread(stdin, [1, 12], "*char"))) > 0
    request = fread(stdin, [1, count], "*char");
    try
      reply = eval(request);
    catch problem
      reply = failed(problem);
    end
    fputs(stdout, ["\n@emverify ", reply, "\n"]);
    fflush(stdout);
  end
end

function reply = describe(file, scratch, known)
  evalin("base", "clear -all");
  rand("state", 0);
  randn("state", 0);
  [folder, stem] = fileparts(file);
  addpath(folder);
  text = fileread(file);
  text(text > 127) = " ";
  code = regexprep(text, {'(?ms)^\s*[%#]\{\s*$.*?^\s*[%#]\}\s*$', '[%#][^\n]*', '\.\.\.[^\n]*\n'}, "");
  about.is_script = isempty(regexp(code, '^\s*function\>', "once"));
  if about.is_script
    run_in_base(file);
  else
    about.as_script = define(file, fullfile(scratch, [stem, ".m"]));
  end
  about.functions = functions_of(code, known);
  for name = {"CONVENTIONS", "DOMAIN", "EXPECTED_FAILURES", "SKIP"}
    if any(evalin("base", ["exist('", name{1}, "')"]) == [1, 103])
      about.(name{1}) = evalin("base", name{1});
    end
  end
  reply = json(about, true);
end

function run_in_base(file)
  evalin("base", ["source('", strrep(file, "'", "''"), "');"]);
end

% A function file hides all its functions but the first, so it is run as a script with the same
% lines. In a script each function needs an `end`, which a function file may leave out.
function expression = define(file, script)
  ended = '["1; ", regexprep(fileread(FILE), "^\xEF\xBB\xBF", "")]';
  open = '["if true, ", regexprep(fileread(FILE), "(?m)^[ \t]*function ", "end; function "), "\nend"]';
  try
    expression = run_as(ended, file, script);
  catch first
    try
      expression = run_as(open, file, script);
    catch
      rethrow(first);
    end
  end
end

function expression = run_as(expression, FILE, script)
  stream = fopen(script, "w");
  fwrite(stream, eval(expression));
  fclose(stream);
  run_in_base(script);
end

% Each function's parameters, or NaN if they are not known.
function found = functions_of(code, known)
  found = struct();
  for name = known(cellfun(@(name) exist(name) == 103, known))
    found.(name{1}) = NaN;
  end
  for name = evalin("base", "who()")'
    if is_function_handle(handle = evalin("base", name{1}))
      listed = regexp(func2str(handle), '^@\(([^)]*)\)', "tokens", "once");
      found.(name{1}) = NaN;
      if !isempty(listed)
        found.(name{1}) = parameters(listed{1});
      end
    end
  end
  for header = regexp(code, '\<function\s+(?:[^=\n(]*=\s*)?(\w+)\s*(\([^)]*\)|)', "tokens")
    if exist(header{1}{1}) == 103
      found.(header{1}{1}) = parameters([header{1}{2:end}, ""]);
    end
  end
end

function names = parameters(listed)
  names = regexp(regexprep(listed, '=[^,]*', ""), '\w+|~', "match");
end

% A function is asked for as many results as the contract has, if it declares so many.
function reply = answer(name, wanted, given)
  callee = evalin("base", [merge(evalin("base", ["exist('", name, "')"]) == 1, "", "@"), name]);
  declared = nargout(callee);
  if declared < 0 && endsWith(name, "viterbi")
    declared = 1;
  end
  results = cell(1, merge(declared < 0, wanted, max(min(declared, wanted), 1)));
  [results{:}] = callee(given{:});
  if numel(results) == 1 && (wanted == 1 || isnumeric(results{1}))
    results = results{1};
  end
  reply = ['{"value":', json(results, false), "}"];
end

function reply = failed(problem)
  about.error = problem.message;
  for frame = problem.stack(end:-1:1)'
    theirs = !startsWith(frame.file, {[OCTAVE_HOME(), "/share"], mfilename("fullpath")});
    if theirs && !isempty(frame.file) && frame.line > 0
      [~, stem, suffix] = fileparts(frame.file);
      about.place = sprintf("%s%s, line %d", stem, suffix, frame.line);
      line = ostrsplit(fileread(frame.file), "\n"){frame.line};
      about.refused = any(strfind(line, "error")) || any(strfind(line, "assert"));
    end
  end
  reply = json(about, true);
end

function text = json(x, declared)
  each = @(items) cellfun(@(item) json(item, declared), items(:)', "UniformOutput", false);
  if isa(x, "containers.Map")
    text = json(cell2struct(values(x), keys(x), 2), declared);
  elseif isstruct(x) && isscalar(x)
    pairs = strcat(each(fieldnames(x)), ":", each(struct2cell(x)));
    text = ["{", strjoin(pairs, ","), "}"];
  elseif isstruct(x) || (declared && isnumeric(x) && !isscalar(x))
    text = json(num2cell(x), declared);
  elseif iscell(x)
    text = ["[", strjoin(each(x), ","), "]"];
  elseif ischar(x)
    letters = num2cell(x(:)');
    escaped = double(x(:)') < 32 | x(:)' == '"' | x(:)' == '\';
    letters(escaped) = cellfun(@(c) sprintf('\\u%04x', c), letters(escaped), "UniformOutput", false);
    text = ['"', letters{:}, '"'];
  elseif declared && islogical(x)
    text = merge(x, "true", "false");
  elseif !isreal(x)
    text = ['"<', merge(isnumeric(x), "complex numbers", class(x)), '>"'];
  elseif isscalar(x)
    text = numbers(x);
  else
    text = ['{"shape":[', numbers(size(x)), '],"columns":[', numbers(x), "]}"];
  end
end

function text = numbers(x)
  text = sprintf("%.17g,", full(double(x)))(1:end-1);
  text = strrep(strrep(text, "Inf", "Infinity"), "NA", "NaN");
end
