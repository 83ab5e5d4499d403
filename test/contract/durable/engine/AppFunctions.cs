using System.Reflection;
using System.Reflection.Emit;
using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;

namespace Joiner.Engine;

/// <summary>
/// Generates a method for each of the app's orchestrators and activities, as the Functions host does.
/// Its trigger is bound to a string, which is what makes the extension replay it out of process.
/// </summary>
sealed class AppFunctions : ITypeLocator
{
    private readonly Type[] types = [Generate(), typeof(ClientBinding)];

    public IReadOnlyList<Type> GetTypes() => types;

    private static Type Generate()
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("App"), AssemblyBuilderAccess.Run)
            .DefineDynamicModule("App")
            .DefineType("Functions", TypeAttributes.Public);
        foreach (var name in Setting.Read("ENGINE_ORCHESTRATORS").Split(','))
            Define<OrchestrationTriggerAttribute>(type, name);
        foreach (var name in Setting.Read("ENGINE_ACTIVITIES").Split(','))
            Define<ActivityTriggerAttribute>(type, name);
        return type.CreateType();
    }

    /// <summary>Defines <c>name([Trigger] string payload) => NodeWorker.Invoke(name, payload)</c>.</summary>
    private static void Define<Trigger>(TypeBuilder type, string name)
    {
        var method = type.DefineMethod(
            name, MethodAttributes.Public | MethodAttributes.Static, typeof(Task<object>), [typeof(string)]);
        method.SetCustomAttribute(new(typeof(FunctionNameAttribute).GetConstructor([typeof(string)])!, [name]));
        method.DefineParameter(1, ParameterAttributes.None, "payload")
            .SetCustomAttribute(new(typeof(Trigger).GetConstructor([])!, []));
        var body = method.GetILGenerator();
        body.Emit(OpCodes.Ldstr, name);
        body.Emit(OpCodes.Ldarg_0);
        body.Emit(OpCodes.Call, typeof(NodeWorker).GetMethod(nameof(NodeWorker.Invoke))!);
        body.Emit(OpCodes.Ret);
    }
}
