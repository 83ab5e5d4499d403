// Microsoft's Durable extension in a WebJobs host, set up as the Functions host sets it up for a Node.js app.
// `../engine-process.ts` starts it, and gives it its settings through the environment.
using Joiner.Engine;
using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Microsoft.Azure.WebJobs.Host.Config;
using Microsoft.Azure.WebJobs.Host.Listeners;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

var hostJson = new ConfigurationBuilder().AddJsonFile(Setting.Read("ENGINE_HOST_JSON")).Build();

using var host = new HostBuilder()
    .ConfigureAppConfiguration(configuration => configuration
        // The Functions host puts host.json under this root, and lets app settings override it.
        .AddInMemoryCollection(hostJson.AsEnumerable().Select(entry =>
            KeyValuePair.Create($"AzureFunctionsJobHost:{entry.Key}", entry.Value)))
        .AddInMemoryCollection([new("AzureWebJobsConfigurationSection", "AzureFunctionsJobHost")])
        .AddEnvironmentVariables())
    .ConfigureLogging(logging => logging
        .SetMinimumLevel(LogLevel.Warning)
        // The storage SDKs warn of each expected 404 and 409.
        .AddFilter("Azure.Core", LogLevel.Error)
        .AddConsole(console => console.LogToStandardErrorThreshold = LogLevel.Trace))
    .ConfigureWebJobs(jobs => jobs.AddAzureStorageCoreServices().AddDurableTask())
    .ConfigureServices(services =>
    {
        services.AddSingleton<ITypeLocator, AppFunctions>();
#pragma warning disable CS0618 // The extension still asks for it.
        services.AddSingleton<IWebHookProvider, UnservedWebHook>();
#pragma warning restore CS0618
        if (Setting.Read("ENGINE_ROLE") == "client") services.AddSingleton<IListenerDecorator, NoListeners>();
    })
    .Build();

await host.StartAsync();
await host.Services.GetRequiredService<IJobHost>().CallAsync(nameof(ClientBinding.Announce));

// Standard input closes however the parent ends, SIGKILL included.
await Console.OpenStandardInput().CopyToAsync(Stream.Null);
Environment.Exit(0);
